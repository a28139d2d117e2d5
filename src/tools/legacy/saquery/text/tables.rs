//! Blocks of the tables in switches and ports.

use std::fmt::{Formatter, Result};

use super::{Dump, Style};
use crate::wire::Lid;
use crate::wire::sa::{
    GuidRecord, MulticastRecord, PKeyRecord, SlToVlRecord, UnicastRecord, VlArbitrationRecord,
};
use crate::wire::smp::{MulticastBlock, UnicastBlock};

/// Numbers, each two wide and followed by a bar.
fn cells(values: impl Iterator<Item = u8>) -> String {
    values.map(|value| format!("{value:2}|")).collect()
}

impl Dump for SlToVlRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "SL2VLTableRecord dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "InPort" "{}" self.input_port();
            "OutPort" "{}" self.output_port();
        }
        writeln!(f, "\t\tSL:{}\n\t\tVL:{}", cells(0..16), cells(self.lanes().into_iter()))
    }
}

impl Dump for VlArbitrationRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "VLArbTableRecord dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "Port" "{}" self.port();
            "Block" "{}" self.block();
        }
        self.entries().chunks(16).try_for_each(|row| {
            writeln!(f, "\t\tVL    :{}", cells(row.iter().map(|entry| entry.lane())))?;
            writeln!(f, "\t\tWeight:{}", cells(row.iter().map(|entry| entry.weight())))
        })
    }
}

impl Dump for PKeyRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "PKeyTableRecord dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "Port" "{}" self.port();
            "Block" "{}" self.block();
        }
        writeln!(f, "\t\tPKey Table:")?;
        for row in self.pkeys().chunks(8) {
            let row: Vec<_> = row.iter().map(|pkey| format!("{pkey:#06x}")).collect();
            writeln!(f, "\t\t{}", row.join(" "))?;
        }
        writeln!(f)
    }
}

impl Dump for UnicastRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "LFT Record dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "Block" "{}" self.block();
        }
        writeln!(f, "\t\tLFT:\n\t\tLID\tPort Number")?;
        let first = usize::from(self.block()) * UnicastBlock::ENTRIES;
        (first..).zip(self.ports()).try_for_each(|(lid, port)| writeln!(f, "\t\t{lid}\t{port}"))?;
        writeln!(f)
    }
}

impl Dump for MulticastRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "MFT Record dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "Position" "{}" self.position();
            "Block" "{}" self.block();
        }
        writeln!(f, "\t\tMFT:\n\t\tMLID\tPort Mask")?;
        let first = usize::from(Lid::FIRST_MULTICAST.0)
            + usize::from(self.block()) * MulticastBlock::ENTRIES;
        for (lid, mask) in (first..).zip(self.port_masks()) {
            writeln!(f, "\t\t{lid:#06x}\t{mask:#06x}")?;
        }
        writeln!(f)
    }
}

impl Dump for GuidRecord {
    fn dump(&self, _: Style<'_>, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "GUIDInfo Record dump:")?;
        lines! { f, 27;
            "LID" "{}" self.lid();
            "Block" "{}" self.block();
        }
        let mut guids = self.port_guids().into_iter().enumerate();
        guids
            .try_for_each(|(index, guid)| writeln!(f, "\t\t{:.<27}{guid}", format!("GUID {index}")))
    }
}
