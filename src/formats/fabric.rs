//! Any file that describes a fabric, recognised by its content.

use std::path::Path;

use super::file::read_text_in_pieces;
use super::{FileError, ParseError, cache, decode_text, import, limits, read_bytes, snapshot};
use crate::model::{Facts, Snapshot};

/// Reads a snapshot, a cache, ibnetdiscover's output or OpenSM's list of links.
pub fn load_fabric(path: &Path) -> Result<Snapshot, FileError> {
    parse(&read_bytes(path, limits::FABRIC_BYTES)?).map_err(|error| error.in_file(path))
}

pub(super) fn parse(bytes: &[u8]) -> Result<Snapshot, ParseError> {
    if bytes.is_empty() {
        Err(ParseError::new("the file is empty"))
    } else if snapshot::is_snapshot(bytes) {
        snapshot::read(bytes).map_err(ParseError::new)
    } else if cache::is_cache(bytes) {
        // A cache holds each NodeInfo, SwitchInfo and PortInfo whole, and no other attribute.
        Ok(Snapshot { facts: Facts::all(), ..cache::read(bytes).map_err(ParseError::new)?.into() })
    } else {
        import::fabric(&decode_text(bytes))
    }
}

/// Gives a fabric's switches the forwarding tables in a file.
pub fn load_routes(path: &Path, fabric: &mut Snapshot) -> Result<(), FileError> {
    read_routes(path)?.add_to(fabric).map_err(|error| error.in_file(path))
}

pub fn read_routes(path: &Path) -> Result<import::Routes, FileError> {
    let mut reader = import::RoutesReader::default();
    read_text_in_pieces(path, limits::ROUTES_BYTES, |lines| reader.read(lines))?;
    reader.finish().map_err(|error| error.in_file(path))
}
