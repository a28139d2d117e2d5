//! Any file that describes a fabric, recognised by its content.

use std::path::Path;

use super::{FileError, cache, read_bytes, snapshot};
use crate::model::Snapshot;

/// Of the file as it is, or as `gunzip` would leave it.
const SIZE_LIMIT: u64 = 256 << 20;

pub fn load_fabric(path: &Path) -> Result<Snapshot, FileError> {
    let bytes = read_bytes(path, SIZE_LIMIT)?;
    if snapshot::is_snapshot(&bytes) {
        return snapshot::read(&bytes).map_err(|error| FileError::new(path, error));
    }
    cache::read(&bytes).map(Snapshot::from).map_err(|error| FileError::new(path, error))
}
