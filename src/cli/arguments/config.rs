//! The configuration: the system's file, then the options and `--config` in the order in which
//! they were given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Arguments;
use crate::cli::{Common, Failure, ResultExt, key_or_ask};
use crate::formats::config::{self, Config};
use crate::formats::key_files::KeyFolder;
use crate::formats::read_text;

/// Under /etc. Debian and Red Hat use the first, and older Red Hat releases the second.
const CONFIG_FILES: [&str; 2] = ["infiniband-diags/ibdiag.conf", "rdma/ibdiag.conf"];
const CREDENTIAL: &str = "ibdiag.conf";

/// Something on the command line that alters the configuration.
enum Override<'a> {
    Option(Common, &'a str),
    File(&'a Path),
    Keys(&'a Path),
}

impl Arguments {
    pub(super) fn configuration(&self) -> Result<Config, Failure> {
        let mut config = Config::default();
        // A service gets as credentials what its own user cannot read.
        let credential = self.credentials.as_ref().map(|folder| folder.join(CREDENTIAL));
        // The unit stands in for a missing file with a line end.
        let credential = credential.filter(|path| path.metadata().is_ok_and(|it| it.len() > 1));
        if let Some(path) = credential.or_else(|| self.system_configuration()) {
            self.apply_file(&mut config, &path)?;
        }
        if let Some(folder) = &self.credentials
            && KeyFolder::new(folder).holds_keys()
        {
            config.keys_dir = Some(folder.clone());
        }
        for given in self.overrides().into_values() {
            match given {
                Override::Option(option, text) => self.apply_option(&mut config, option, text)?,
                Override::File(path) => self.apply_file(&mut config, path)?,
                Override::Keys(path) => config.keys_dir = Some(path.to_owned()),
            }
        }
        Ok(config)
    }

    /// Also one that may be there, in a folder that is closed to us.
    fn system_configuration(&self) -> Option<PathBuf> {
        let etc = self.etc.as_ref()?;
        let mut paths = CONFIG_FILES.iter().map(|name| etc.join(name));
        self.system_file(&CONFIG_FILES).or_else(|| paths.find(|path| path.try_exists().is_err()))
    }

    /// By their places on the command line.
    fn overrides(&self) -> BTreeMap<usize, Override<'_>> {
        let mut overrides = BTreeMap::new();
        for option in [Common::DEVICE, Common::PORT, Common::TIMEOUT, Common::M_KEY] {
            if let Some((at, text)) = self.position_of(option.id()).zip(self.text(option)) {
                overrides.insert(at, Override::Option(option, text));
            }
        }
        for (at, path) in self.positions_of(Common::CONFIG.id()).zip(self.paths(Common::CONFIG)) {
            overrides.insert(at, Override::File(path));
        }
        if let Some((at, path)) = self.position_of(Common::KEYS.id()).zip(self.path(Common::KEYS)) {
            overrides.insert(at, Override::Keys(path));
        }
        overrides
    }

    fn apply_option(&self, config: &mut Config, option: Common, text: &str) -> Result<(), Failure> {
        match option {
            Common::DEVICE => config.device = Some(text.to_owned()),
            Common::PORT => config.port = Some(self.port_number(text)?),
            Common::TIMEOUT => {
                let legacy = format!(
                    "Invalid timeout \"{text}\".  Timeout requires a positive integer value < {}.",
                    i32::MAX
                );
                config.timeout_ms =
                    Some(self.number_in("timeout", text, 1..=i32::MAX as u64).iberror(legacy)?);
            }
            _ => config.m_key = Some(key_or_ask("M_Key", text).iberror("Bad M_Key")?),
        }
        Ok(())
    }

    /// A file that holds keys is often for root alone, and others go on without it.
    fn apply_file(&self, config: &mut Config, path: &Path) -> Result<(), Failure> {
        match read_text(path, config::SIZE_LIMIT) {
            Ok(text) => {
                let ignored = config.apply(&text).map_err(|error| error.in_file(path))?;
                self.output.warn_of_lines(path, ignored);
            }
            Err(error) => self.output.warn(format_args!("{error}; going on without it")),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::cli::testing::run_on;
    use crate::simulator::{Builder, Faulty};

    /// `KEY` and `OTHER` stand for a file that sets the M_Key to 7, and one that does not set it.
    fn m_key_sent(options: &str) -> u64 {
        let folder = tempfile::tempdir().unwrap();
        let mut line = format!("smpquery {options} nodeinfo 1");
        for (name, text) in [("KEY", "m_key=7"), ("OTHER", "timeout=9")] {
            let path = folder.path().join(name.to_lowercase());
            std::fs::write(&path, text).unwrap();
            line = line.replace(&format!(" {name}"), &format!(" {}", path.display()));
        }
        let fabric = Faulty::new(Builder::fat_tree(1, 1, 1).build());
        let run = run_on(fabric.clone(), &line);
        assert_eq!(run.status, 0, "{run:?}");
        u64::from_be_bytes(fabric.sent()[0].packet.mad.bytes()[24..32].try_into().unwrap())
    }

    #[test]
    fn every_file_and_option_applies_in_its_turn() {
        let lines = ["-z KEY -z OTHER", "-y 5 -z KEY", "-z KEY -y 5 -z OTHER", "-z KEY -y ''"];
        assert_eq!(lines.map(m_key_sent), [7, 7, 5, 0]);
    }
}
