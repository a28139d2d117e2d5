//! Paths and multicast groups.

use std::fmt::{Formatter, Result};

use super::{Dump, Style, packed};
use crate::wire::sa::{MemberRecord, PathRecord};

impl Dump for PathRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "PathRecord dump:")?;
        lines! { f, 24;
            "service_id" "{}" self.service_id();
            "dgid" "{}" self.destination_gid();
            "sgid" "{}" self.source_gid();
            "dlid" "{}" self.destination_lid();
            "slid" "{}" self.source_lid();
            "hop_flow_raw" "{:#X}" packed(self, 44..48);
            "tclass" "{:#X}" self.traffic_class();
            "num_path_revers" "{:#X}" packed(self, 49..50);
            "pkey" "{:#X}" self.pkey().0;
            "qos_class" "{:#X}" self.qos_class();
            "sl" "{:#X}" self.sl().0;
            "mtu" "{:#X}" packed(self, 54..55);
            "rate" "{:#X}" packed(self, 55..56);
            "pkt_life" "{:#X}" packed(self, 56..57);
            "preference" "{:#X}" self.preference();
            "resv2" "0x{:012X}" packed(self, 58..64);
        }
        Ok(())
    }
}

impl Dump for MemberRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "MCMember Record dump:")?;
        lines! { f, 24;
            "MGID" "{}" self.group_gid();
            "PortGid" "{}" self.port_gid();
            "qkey" "{:#x}" self.qkey();
            "mlid" "{:#x}" self.group_lid();
            "mtu" "{:#x}" packed(self, 38..39);
            "TClass" "{:#x}" self.traffic_class();
            "pkey" "{:#x}" self.pkey();
            "rate" "{:#x}" packed(self, 42..43);
            "pkt_life" "{:#x}" packed(self, 43..44);
            "SL" "{:#x}" self.sl();
            "FlowLabel" "{:#x}" self.flow_label();
            "HopLimit" "{:#x}" self.hop_limit();
            "Scope" "{:#x}" self.scope();
            "JoinState" "{:#x}" self.join_state();
            "ProxyJoin" "{:#x}" u8::from(self.proxy_join());
        }
        Ok(())
    }
}

pub fn group(record: &MemberRecord, f: &mut Formatter<'_>) -> Result {
    writeln!(f, "MCMemberRecord group dump:")?;
    lines! { f, 24;
        "MGID" "{}" record.group_gid();
        "Mlid" "{:#X}" record.group_lid().0;
        "Mtu" "{:#X}" packed(record, 38..39);
        "pkey" "{:#X}" record.pkey().0;
        "Rate" "{:#X}" packed(record, 42..43);
        "SL" "{:#X}" record.sl().0;
    }
    Ok(())
}

pub fn member(record: &MemberRecord, name: &str, f: &mut Formatter<'_>) -> Result {
    writeln!(f, "MCMemberRecord member dump:")?;
    lines! { f, 24;
        "MGID" "{}" record.group_gid();
        "Mlid" "{:#X}" record.group_lid().0;
        "PortGid" "{}" record.port_gid();
        "ScopeState" "{:#X}" packed(record, 48..49);
        "ProxyJoin" "{:#X}" u8::from(record.proxy_join());
        "NodeDescription" "{}" name;
    }
    Ok(())
}

/// A member of a group that was asked for by name.
pub fn member_line(record: &MemberRecord, name: &str, f: &mut Formatter<'_>) -> Result {
    lines! { f, 24;
        "PortGid" "{}" format_args!("{} ({name})", record.port_gid());
    }
    Ok(())
}
