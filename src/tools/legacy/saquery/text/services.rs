//! The SA itself, and what has been registered with it.

use std::fmt::{self, Formatter, Result};

use super::{Dump, Style, packed};
use crate::wire::sa::{InformInfoRecord, ServiceRecord};
use crate::wire::{ClassPortInfo, Keys};

fn secret(keys: Keys, value: fmt::Arguments<'_>) -> String {
    match keys {
        Keys::Shown => value.to_string(),
        Keys::Hidden => "<not displayed>".to_owned(),
    }
}

pub fn class_port_info(info: &ClassPortInfo, f: &mut Formatter<'_>) -> Result {
    writeln!(f, "SA ClassPortInfo:")?;
    lines! { f, 25;
        "Base version" "{}" info.base_version();
        "Class version" "{}" info.class_version();
        "Capability mask" "0x{:04X}" info.capability_mask();
        "Capability mask 2" "0x{:08X}" info.capability_mask2();
        "Response time value" "0x{:02X}" info.response_time_value();
        "Redirect GID" "{}" info.redirect_gid();
        "Redirect TC/SL/FL" "0x{:08X}" packed(info, 24..28);
        "Redirect LID" "{}" info.redirect_lid();
        "Redirect PKey" "0x{:04X}" info.redirect_pkey().0;
        "Redirect QP" "0x{:08X}" packed(info, 32..36);
        "Redirect QKey" "0x{:08X}" info.redirect_qkey();
        "Trap GID" "{}" info.trap_gid();
        "Trap TC/SL/FL" "0x{:08X}" packed(info, 56..60);
        "Trap LID" "{}" info.trap_lid();
        "Trap PKey" "0x{:04X}" info.trap_pkey().0;
        "Trap HL/QP" "0x{:08X}" packed(info, 64..68);
        "Trap QKey" "0x{:08X}" info.trap_qkey();
    }
    Ok(())
}

impl Dump for ServiceRecord {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result {
        let [high, low] = self.key();
        writeln!(f, "ServiceRecord dump:")?;
        lines! { f, 24;
            "ServiceID" "{}" self.service_id();
            "ServiceGID" "{}" self.gid();
            "ServiceP_Key" "{:#X}" self.pkey().0;
            "ServiceLease" "{:#X}" self.lease_seconds();
            "ServiceKey" "{}" secret(style.keys, format_args!("{:#018x}{:016x}", high.0, low.0));
            "ServiceName" "{}" self.name().printable();
        }
        let data = [
            (8, self.data8().map(|value| format!("{value:#X}")).to_vec()),
            (16, self.data16().map(|value| format!("{value:#X}")).to_vec()),
            (32, self.data32().map(|value| format!("{value:#X}")).to_vec()),
            (64, self.data64().map(|value| value.to_string()).to_vec()),
        ];
        for (width, values) in data {
            for (number, value) in (1..).zip(values) {
                writeln!(f, "\t\t{:.<24}{value}", format!("ServiceData{width}.{number}"))?;
            }
        }
        Ok(())
    }
}

impl Dump for InformInfoRecord {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "InformInfoRecord dump:\n\t\tRID")?;
        lines! { f, 24;
            "SubscriberGID" "{}" self.subscriber_gid();
            "SubscriberEnum" "{:#X}" self.subscriber_index();
        }
        writeln!(f, "\t\tInformInfo dump:")?;
        lines! { f, 24;
            "gid" "{}" self.gid();
            "lid_range_begin" "{}" self.first_lid();
            "lid_range_end" "{}" self.last_lid();
            "is_generic" "{:#X}" self.is_generic();
            "subscribe" "{:#X}" self.subscribe();
            "trap_type" "{:#X}" self.trap_type();
        }
        let producer = if self.is_generic() != 0 {
            lines! { f, 24; "trap_num" "{}" self.trap_number(); }
            "node_type"
        } else {
            lines! { f, 24; "dev_id" "{:#X}" self.trap_number(); }
            "vendor_id"
        };
        lines! { f, 24;
            "qpn" "{}" secret(style.keys, format_args!("0x{:06X}", self.queue_pair().0));
            "resp_time_val" "{:#X}" self.response_time_value();
        }
        writeln!(f, "\t\t{producer:.<24}0x{:06X}", self.producer_type())
    }
}
