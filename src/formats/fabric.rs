//! Any file that describes a fabric, recognised by its content.

use std::path::Path;

use super::file::read_text_in_pieces;
use super::{
    FileError, ParseError, Warn, cache, decode_text, folder, import, limits, read_bytes, snapshot,
};
use crate::model::{DataKind, Facts, NameMap, NamedNode, Snapshot};

/// Text may still turn out to be something else, such as a plan.
pub(super) enum Content {
    Fabric(Box<Snapshot>),
    Text(String),
}

/// Reads a snapshot, a cache, ibdiagnet's folder, or any text that [`import`] knows.
pub fn load_fabric(path: &Path, warn: Warn<'_>) -> Result<Snapshot, FileError> {
    match open(path, warn)? {
        Content::Fabric(snapshot) => Ok(*snapshot),
        Content::Text(text) => import_text(path, &text, warn),
    }
}

pub(super) fn open(path: &Path, warn: Warn<'_>) -> Result<Content, FileError> {
    if path.is_dir() {
        return Ok(Content::Fabric(Box::new(folder::load(path, warn)?)));
    }
    recognise(&read_bytes(path, limits::FABRIC_BYTES)?).map_err(|error| error.in_file(path))
}

fn recognise(bytes: &[u8]) -> Result<Content, ParseError> {
    let snapshot = if bytes.is_empty() {
        return Err(ParseError::new("the file is empty"));
    } else if snapshot::is_snapshot(bytes) {
        snapshot::read(bytes).map_err(ParseError::new)?
    } else if cache::is_cache(bytes) {
        // A cache holds each NodeInfo, SwitchInfo and PortInfo whole, and no other attribute.
        Snapshot { facts: Facts::all(), ..cache::read(bytes).map_err(ParseError::new)?.into() }
    } else {
        return decode_text(bytes, limits::FABRIC_BYTES).map(Content::Text);
    };
    Ok(Content::Fabric(Box::new(snapshot)))
}

pub(super) fn import_text(path: &Path, text: &str, warn: Warn<'_>) -> Result<Snapshot, FileError> {
    let imported = import::fabric(text).map_err(|error| error.in_file(path))?;
    imported.warnings.into_iter().for_each(|warning| warn(warning.in_file(path)));
    Ok(imported.snapshot)
}

/// Gives a fabric's switches the forwarding tables in a file.
pub fn load_routes(path: &Path, fabric: &mut Snapshot, warn: Warn<'_>) -> Result<(), FileError> {
    read_routes(path, warn)?.add_to(fabric).map_err(|error| error.in_file(path))?;
    // A file that is cut between two tables shows it in no other way.
    let mut lacking = fabric.topology.switches().filter(|(id, _)| !fabric.unicast.contains_key(id));
    if let Some((_, example)) = lacking.next()
        && fabric.kinds.contains(DataKind::UNICAST)
    {
        let (count, example) = (1 + lacking.count(), NamedNode::new(example, &NameMap::default()));
        let warning = format!("it has no table for {count} of the switches, such as {example}");
        warn(FileError::new(path, warning));
    }
    Ok(())
}

pub fn read_routes(path: &Path, warn: Warn<'_>) -> Result<import::Routes, FileError> {
    let mut reader = import::RoutesReader::default();
    read_text_in_pieces(path, limits::ROUTES_BYTES, |lines| reader.read(lines))?;
    let mut routes = reader.finish().map_err(|error| error.in_file(path))?;
    routes.warnings.drain(..).for_each(|warning| warn(warning.in_file(path)));
    Ok(routes)
}
