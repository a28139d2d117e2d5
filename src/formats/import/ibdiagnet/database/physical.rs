//! The sections about the physical layer: FEC, temperatures and modules.

use std::collections::BTreeMap;

use super::super::physical::{ListedModule, add_fec, add_modules, add_temperatures};
use super::table::{Section, Sections, Table};
use crate::formats::ParseError;
use crate::formats::import::Imported;
use crate::formats::limits::Quota;
use crate::model::Snapshot;
use crate::wire::PortNumber;
use crate::wire::vendor::registers::Fec;

type Read = fn(&Table<'_>, &mut Snapshot) -> Result<(), ParseError>;

const READERS: [(Section, Read); 3] = [
    (Section::Ports, read_fec),
    (Section::Temperatures, read_temperatures),
    (Section::Modules, read_modules),
];

/// Each column with the field of a `.cables` that says the same. The lanes' columns are left alone,
/// since their units are not known.
const MODULE_FIELDS: [(&str, &str); 8] = [
    ("Vendor", "vendor"),
    ("PN", "pn"),
    ("SN", "sn"),
    ("Rev", "rev"),
    ("TypeDesc", "type"),
    ("LengthCopperOrActive", "length"),
    ("Temperature", "temperature"),
    ("SupplyVoltageReporting", "supplyvoltagereporting"),
];

/// The fabric is whole without any of them, so a section that cannot be read is only left out.
pub fn read(sections: &Sections<'_>, imported: &mut Imported) {
    for (section, read) in READERS {
        if let Some(table) = sections.table(section)
            && let Err(mut fault) = read(table, &mut imported.snapshot)
        {
            fault.message += "; those readings are left out";
            imported.warnings.push(fault);
        }
    }
}

fn read_fec(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let (place, column) = (table.port_columns()?, table.column("FECActv"));
    let mut modes = BTreeMap::new();
    table.for_each_row(|row| {
        if let Some(fec) = row.number(&column)?.and_then(fec)
            && let Some(port) = row.port(&place, &snapshot.topology)?
            && port.number != PortNumber::MANAGEMENT
        {
            modes.insert(port, fec);
        }
        Ok(())
    })?;
    add_fec(&modes, snapshot);
    Ok(())
}

/// The codes are those of the vendor's port attribute, and from 4 on not the register's.
fn fec(code: u64) -> Option<Fec> {
    match code {
        0..=3 => Some(Fec::from(code as u8)),
        4 => Some(Fec::Rs544),
        13 => Some(Fec::Rs544Plr),
        14 => Some(Fec::Rs271Plr),
        _ => None,
    }
}

fn read_temperatures(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let (guid, column) = (table.required(&["NodeGUID"])?, table.required(&["CurrentTemperature"])?);
    let mut temperatures = BTreeMap::new();
    table.for_each_row(|row| {
        if let Some(celsius) = row.number::<u8>(&column)? {
            temperatures.insert(row.node(&guid, &snapshot.topology)?, celsius.into());
        }
        Ok(())
    })?;
    add_temperatures(&temperatures, snapshot);
    Ok(())
}

fn read_modules(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let place = table.port_columns()?;
    let columns = MODULE_FIELDS.map(|(column, field)| (table.column(column), field));
    let mut modules = BTreeMap::new();
    table.for_each_row(|row| {
        let Some(port) = row.port(&place, &snapshot.topology)? else { return Ok(()) };
        let mut module = ListedModule::default();
        for (column, field) in &columns {
            // Versions differ in whether a cell has its unit, and one without stays unknown.
            _ = module.set(field, &row.text(column).unwrap_or_default());
        }
        if module.is_identified() && port.number != PortNumber::MANAGEMENT {
            modules.insert(port, module);
        }
        Ok(Quota::MODULES.check(modules.len())?)
    })?;
    add_modules(&modules, snapshot);
    Ok(())
}
