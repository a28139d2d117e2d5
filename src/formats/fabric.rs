//! Any file that describes a fabric, recognised by its content.

use std::path::Path;

use super::{FileError, ParseError, cache, decode_text, import, read_bytes, read_text, snapshot};
use crate::model::Snapshot;

/// Of a file as it is, or as `gunzip` would leave it.
pub(super) const FABRIC_SIZE_LIMIT: u64 = 256 << 20;
/// As text, forwarding tables take a line for every LID on every switch.
const ROUTES_SIZE_LIMIT: u64 = 1 << 30;

/// Reads a snapshot, a cache, ibnetdiscover's output or OpenSM's list of links.
pub fn load_fabric(path: &Path) -> Result<Snapshot, FileError> {
    parse(&read_bytes(path, FABRIC_SIZE_LIMIT)?).map_err(|error| error.in_file(path))
}

pub(super) fn parse(bytes: &[u8]) -> Result<Snapshot, ParseError> {
    if bytes.is_empty() {
        Err(ParseError::new("the file is empty"))
    } else if snapshot::is_snapshot(bytes) {
        snapshot::read(bytes).map_err(ParseError::new)
    } else if cache::is_cache(bytes) {
        cache::read(bytes).map(Snapshot::from).map_err(ParseError::new)
    } else {
        import::topology(&decode_text(bytes)).map(Snapshot::imported)
    }
}

/// Gives a fabric's switches the forwarding tables in a file.
pub fn load_routes(path: &Path, fabric: &mut Snapshot) -> Result<(), FileError> {
    read_routes(path)?.add_to(fabric).map_err(|error| error.in_file(path))
}

pub fn read_routes(path: &Path) -> Result<import::Routes, FileError> {
    import::routes(&read_text(path, ROUTES_SIZE_LIMIT)?).map_err(|error| error.in_file(path))
}
