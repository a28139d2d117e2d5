//! Giving a fabric the keys from the subnet manager's files.

use super::{Connection, Needs};
use crate::cli::{Common, Failure};
use crate::fabric::KeyFiles;
use crate::formats::key_files::KeyFolder;
use crate::transport;

impl Connection {
    /// Files that only the configuration names, and that cannot be read, do not stop a command
    /// that turns out to need no key, such as a server.
    pub(super) fn key_files(&self, needs: Needs) -> Result<Option<KeyFiles>, Failure> {
        let Some(path) = &self.args.common.keys_dir else { return Ok(None) };
        let mut folder = KeyFolder::new(path);
        let keyring = folder.read().map_err(|error| transport::Error::Keys(error.to_string()));
        if let Err(error) = &keyring
            && (needs == Needs::Smps || self.args.has(Common::KEYS))
        {
            return Err(error.clone().into());
        }
        let output = self.output.clone();
        let reread = move || {
            if !folder.has_changed() {
                return None;
            }
            let warn = |error: &_| output.warn(format_args!("{error}; the keys stay as they were"));
            folder.read().inspect_err(warn).ok()
        };
        Ok(Some(KeyFiles { keyring, reread: Box::new(reread) }))
    }
}

#[cfg(test)]
mod tests;
