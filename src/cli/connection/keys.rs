//! Giving a fabric the keys from the subnet manager's files.

use std::path::PathBuf;
use std::rc::Rc;

use super::{Connection, Needs};
use crate::cli::{Common, Failure, Output};
use crate::fabric::{Fabric, KeyFiles};
use crate::formats::FileError;
use crate::formats::key_files::KeyFolder;
use crate::model::Keyring;
use crate::transport;
use crate::wire::{Class, Guid};

impl Connection {
    /// Files that only the configuration names, and that cannot be read, do not stop a command
    /// that turns out to need no key, such as a server.
    pub(super) fn give_keys(&self, fabric: &Fabric, needs: Needs) -> Result<(), Failure> {
        let Some(path) = &self.args.common.keys_dir else { return Ok(()) };
        let (local, is_given) = (fabric.local_port()?.gid.guid(), self.args.has(Common::KEYS));
        let mut reader = Reader {
            folder: KeyFolder::new(path),
            path: path.clone(),
            local,
            has_own_m_key: self.args.has(Common::M_KEY) && !is_given,
            output: self.output.clone(),
        };
        let keyring = reader.read().map_err(|error| transport::Error::Keys(error.to_string()));
        if let Err(error) = &keyring
            && (needs == Needs::Smps || is_given)
        {
            return Err(error.clone().into());
        }
        fabric.follow_keys(KeyFiles { keyring, reread: Box::new(move || reader.reread()) }, local);
        Ok(())
    }
}

struct Reader {
    folder: KeyFolder,
    path: PathBuf,
    local: Guid,
    /// `-y` on the command line wins over a folder that only the configuration names.
    has_own_m_key: bool,
    output: Rc<Output>,
}

impl Reader {
    fn read(&mut self) -> Result<Keyring, FileError> {
        let (mut keyring, path) = (self.folder.read()?, self.path.display());
        // Another subnet has the same LIDs, and its manager would log the keys that we offered.
        if !keyring.mentions(self.local) {
            self.output.warn(format_args!(
                "the keys in {path} are not used: the files do not list the local port, {}, and so \
                 are of another subnet",
                self.local
            ));
            return Ok(Keyring::default());
        }
        if keyring.lid_owners.is_empty() {
            self.output.warn(format_args!("{path} has no guid2lid, so no key is found by LID"));
        }
        if keyring.neighbours.is_empty() {
            self.output.warn(format_args!(
                "{path} has no neighbors, so no key is found by directed route"
            ));
        }
        if self.has_own_m_key {
            keyring.keys.retain(|&(class, _), _| class != Class::SMP);
        }
        Ok(keyring)
    }

    fn reread(&mut self) -> Option<Keyring> {
        if !self.folder.has_changed() {
            return None;
        }
        let keyring = self.read();
        if let Err(error) = &keyring {
            self.output.warn(format_args!("{error}; the keys stay as they were"));
        }
        keyring.ok()
    }
}

#[cfg(test)]
mod tests;
