//! Nodes, ports, cables and subnet managers.

use std::fmt::{self, Display, Formatter, Result, UpperHex};

use super::{Dump, Style, packed};
use crate::model::Facts;
use crate::wire::sa::{LinkRecord, NodeRecord, PortInfoRecord, SmInfoRecord, SwitchInfoRecord};
use crate::wire::smp::{NodeType, PortInfo};
use crate::wire::{Dotted, Layout};

impl Dump for NodeRecord {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result {
        let (info, description) = (self.node_info(), self.description());
        let kind = fmt::from_fn(|f| match info.node_type() {
            NodeType::Unknown(_) => f.write_str("UNKNOWN"),
            known => known.fmt(f),
        });
        let details = style.facts.contains(Facts::DETAILS);
        let models = style.facts.contains(Facts::MODELS);
        let system_guids = style.facts.contains(Facts::SYSTEM_GUIDS);
        let is_whole = style.facts.of_node(&info).contains(Facts::WHOLE_ADAPTERS);
        writeln!(f, "NodeRecord dump:")?;
        lines! { f, 24;
            "lid" "{}" self.lid();
            "reserved" "{:#X}" packed(self, 2..4);
            "base_version" "{:#X}" Recorded(details.then_some(info.base_version()));
            "class_version" "{:#X}" Recorded(details.then_some(info.class_version()));
            "node_type" "{}" kind;
            "num_ports" "{}" Recorded(is_whole.then_some(info.port_count()));
            "sys_guid" "{}" Recorded(system_guids.then_some(info.system_guid()));
            "node_guid" "{}" Recorded(is_whole.then_some(info.node_guid()));
            "port_guid" "{}" info.port_guid();
            "partition_cap" "{:#X}" Recorded(details.then_some(info.partition_capacity()));
            "device_id" "{:#X}" Recorded(models.then_some(info.device_id()));
            "revision" "{:#X}" Recorded(details.then_some(info.revision()));
            "port_num" "{}" info.local_port();
            "vendor_id" "{:#X}" Recorded(models.then_some(info.vendor_id()));
            "NodeDescription" "{}" style.names.legacy(info.node_guid(), &description);
        }
        Ok(())
    }
}

/// A field that an imported fabric may lack.
struct Recorded<T>(Option<T>);

const NOT_RECORDED: &str = "<not recorded>";

impl<T: Display> Display for Recorded<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Some(value) = &self.0 else { return f.write_str(NOT_RECORDED) };
        value.fmt(f)
    }
}

impl<T: UpperHex> UpperHex for Recorded<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Some(value) = &self.0 else { return f.write_str(NOT_RECORDED) };
        value.fmt(f)
    }
}

impl Dump for PortInfoRecord {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "PortInfoRecord dump:\n\tRID")?;
        lines! { f, 24;
            "EndPortLid" "{}" self.lid();
            "PortNum" "{}" self.port();
            "Options" "{:#x}" self.options();
        }
        writeln!(f, "\tPortInfo dump:")?;
        let info = self.port_info();
        PortInfo::FIELDS.iter().try_for_each(|field| {
            writeln!(f, "\t\t{}", Dotted(field.label, field.text(info.bytes(), style.keys)))
        })
    }
}

/// The short form of a port that runs a subnet manager, or may not.
pub fn manager_port(record: &PortInfoRecord, f: &mut Formatter<'_>) -> Result {
    let info = record.port_info();
    writeln!(f, "PortInfoRecord dump:")?;
    lines! { f, 24;
        "EndPortLid" "{}" record.lid();
        "PortNum" "{}" record.port();
        "base_lid" "{}" info.lid();
        "master_sm_base_lid" "{}" info.sm_lid();
        "capability_mask" "{:#X}" info.capability_mask();
    }
    Ok(())
}

impl Dump for SmInfoRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        let info = self.sm_info();
        writeln!(f, "SMInfoRecord dump:\n\t\tRID")?;
        lines! { f, 22; "LID" "{}" self.lid(); }
        writeln!(f, "\t\tSMInfo dump:")?;
        lines! { f, 22;
            "GUID" "{}" info.port_guid();
            "SM_Key" "{:#018x}" info.sm_key().0;
            "ActCount" "{}" info.activity_count();
            "Priority" "{}" info.priority();
            "SMState" "{}" u8::from(info.state());
        }
        Ok(())
    }
}

impl Dump for SwitchInfoRecord {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result {
        let info = self.switch_info();
        writeln!(f, "SwitchInfoRecord dump:\n\t\tRID")?;
        lines! { f, 40; "LID" "{}" self.lid(); }
        writeln!(f, "\t\tSwitchInfo dump:")?;
        lines! { f, 40;
            "LinearFDBCap" "{:#X}" info.unicast_capacity();
            "RandomFDBCap" "{:#X}" info.random_capacity();
            "MulticastFDBCap" "{:#X}" info.multicast_capacity();
            "LinearFDBTop" "{:#X}" info.unicast_top().0;
            "DefaultPort" "{}" info.default_port();
            "DefaultMulticastPrimaryPort" "{}" info.default_multicast_primary_port();
            "DefaultMulticastNotPrimaryPort" "{}" info.default_multicast_other_port();
            "LifeTimeValue/PortStateChange/OpSL2VL" "{:#X}" packed(&info, 11..12);
            "LIDsPerPort" "{:#X}" info.lids_per_port();
            "PartitionEnforcementCap" "{:#X}" info.partition_enforcement_capacity();
            "flags" "{:#X}" packed(&info, 16..17);
        }
        if style.multicast_top {
            lines! { f, 40; "MulticastFDBTop" "{:#X}" info.multicast_top().0; }
        }
        Ok(())
    }
}

impl Dump for LinkRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "LinkRecord dump:")?;
        lines! { f, 27;
            "FromLID" "{}" self.from_lid();
            "FromPort" "{}" self.from_port();
            "ToPort" "{}" self.to_port();
            "ToLID" "{}" self.to_lid();
        }
        Ok(())
    }
}
