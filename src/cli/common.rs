//! The common options, merged with the configuration files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::{Context, Failure, ResultExt, Target, ask_key};
use crate::engine;
use crate::fabric::Settings;
use crate::formats::config::{self, Config};
use crate::formats::read_text;
use crate::wire::{Key, Keys, PortNumber};

/// Under /etc. Debian and Red Hat use the first, and older Red Hat releases the second.
const CONFIG_FILES: [&str; 2] = ["infiniband-diags/ibdiag.conf", "rdma/ibdiag.conf"];
/// Hundreds of SMPs in flight would starve the subnet manager.
const LARGEST_WINDOW: u16 = 256;

/// How an address on the command line is to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressKind {
    #[default]
    Lid,
    Directed,
    Guid,
}

#[derive(Clone, Debug, Default)]
pub struct Common {
    pub device: Option<String>,
    pub port: Option<PortNumber>,
    pub address_kind: AddressKind,
    /// The timeout, if the user or a configuration file gave one.
    pub timeout: Option<Duration>,
    pub fabric: Settings,
    /// The value of `--sm_port`, if it has yet to be looked up.
    pub named_manager: Option<Target>,
    /// Whether discovery reads the vendor's port attribute.
    pub vendor_port_info: bool,
    pub keys: Keys,
    pub verbosity: u8,
}

/// The options of [`grammar`](super::grammar), of which a command may lack any.
pub(super) struct Given<'a>(pub &'a ArgMatches);

impl<'a> Given<'a> {
    /// How often a flag was given; at most once, unless repeating it means more.
    pub fn count(&self, id: &str) -> u8 {
        let repeats = self.0.try_get_one::<u8>(id).ok().flatten().copied();
        repeats.unwrap_or_else(|| self.position(id).is_some().into())
    }

    pub fn text(&self, id: &str) -> Option<&'a str> {
        self.0.try_get_one(id).ok().flatten().map(String::as_str)
    }

    pub fn path(&self, id: &str) -> Option<&'a Path> {
        self.0.try_get_one(id).ok().flatten().map(PathBuf::as_path)
    }

    /// Each value of an option that may be repeated, after its place on the command line.
    pub fn paths(&self, id: &str) -> Vec<(usize, &'a Path)> {
        let Ok(Some(paths)) = self.0.try_get_many::<PathBuf>(id) else { return Vec::new() };
        self.0.indices_of(id).into_iter().flatten().zip(paths.map(PathBuf::as_path)).collect()
    }

    /// Where on the command line it last stands.
    pub fn position(&self, id: &str) -> Option<usize> {
        let given = self.0.try_contains_id(id).ok()?
            && self.0.value_source(id) == Some(ValueSource::CommandLine);
        given.then(|| self.0.indices_of(id)?.next_back())?
    }
}

impl Common {
    pub(super) fn read(ctx: &Context) -> Result<Self, Failure> {
        let given = ctx.given();
        let config = configuration(ctx)?;
        let timeout = config.timeout_ms.map(|ms| Duration::from_millis(ms.into()));

        let mut engine =
            engine::Config { m_key: config.m_key.unwrap_or_default(), ..Default::default() };
        if let Some(text) = given.text("pkey-idx") {
            let legacy = format!(
                "Invalid P_Key index \"{text}\".  Requires an integer in the range [0, 65535]."
            );
            engine.pkey_index = ctx.number("P_Key index", text).iberror(legacy)?;
        }
        if let Some(text) = given.text("window").or(given.text("outstanding_smps")) {
            engine.smps.total = window(ctx, text)?.unwrap_or(engine.smps.total);
        }
        let manager = given.text("sm_port").map(|text| ctx.manager_target(text)).transpose()?;
        let mut fabric = Settings {
            engine,
            sm_lid: manager.as_ref().and_then(Target::lid),
            sa_key: config.sa_key.unwrap_or_default(),
            dry_run: given.count("dry-run") > 0,
            ..Settings::default()
        };
        fabric.patience.timeout = timeout.unwrap_or(fabric.patience.timeout);

        Ok(Self {
            device: config.device,
            port: config.port.filter(|port| port.0 != 0),
            address_kind: match (given.count("Direct"), given.count("Guid")) {
                (1.., _) => AddressKind::Directed,
                (_, 1..) => AddressKind::Guid,
                _ => AddressKind::Lid,
            },
            timeout,
            fabric,
            named_manager: manager.filter(Target::is_name),
            vendor_port_info: config.vendor_port_info.unwrap_or(true),
            keys: if given.count("show_keys") > 0 { Keys::Shown } else { Keys::Hidden },
            verbosity: given.count("verbose"),
        })
    }
}

/// As in the legacy tools, zero asks for the default, and a large window is no error.
fn window(ctx: &Context, text: &str) -> Result<Option<usize>, Failure> {
    let window: u16 = ctx.number("window", text)?;
    if window > LARGEST_WINDOW {
        ctx.warn(format_args!("at most {LARGEST_WINDOW} SMPs are kept in flight, not {window}"));
    }
    Ok((window != 0).then_some(window.min(LARGEST_WINDOW).into()))
}

/// The system's file, then the options and `--config` in the order in which they were given.
fn configuration(ctx: &Context) -> Result<Config, Failure> {
    let given = ctx.given();
    let mut config = Config::default();
    // A file that holds keys is often for root alone, and others do without it.
    if let Some((path, Ok(text))) = ctx
        .system_file(&CONFIG_FILES)
        .map(|path| (path.clone(), read_text(&path, config::SIZE_LIMIT)))
    {
        apply_file(ctx, &mut config, &path, &text)?;
    }
    let options = ["Ca", "Port", "timeout", "m_key"].into_iter();
    let options =
        options.filter_map(|id| Some((given.position(id)?, Step::Option(id, given.text(id)?))));
    let files = given.paths("config").into_iter().map(|(at, path)| (at, Step::File(path)));
    for step in options.chain(files).collect::<BTreeMap<_, _>>().into_values() {
        match step {
            Step::Option(id, text) => apply_option(ctx, &mut config, id, text)?,
            Step::File(path) => match read_text(path, config::SIZE_LIMIT) {
                Ok(text) => apply_file(ctx, &mut config, path, &text)?,
                Err(error) => ctx.warn(format_args!("{error}; going on without it")),
            },
        }
    }
    Ok(config)
}

/// Something on the command line that alters the configuration.
enum Step<'a> {
    Option(&'static str, &'a str),
    File(&'a Path),
}

fn apply_option(ctx: &Context, config: &mut Config, id: &str, text: &str) -> Result<(), Failure> {
    match id {
        "Ca" => config.device = Some(text.to_owned()),
        "Port" => config.port = Some(ctx.port_number(text)?),
        "timeout" => {
            let legacy = format!(
                "Invalid timeout \"{text}\".  Timeout requires a positive integer value < {}.",
                i32::MAX
            );
            config.timeout_ms =
                Some(ctx.number_in("timeout", text, 1..=i32::MAX as u64).iberror(legacy)?);
        }
        _ => config.m_key = Some(key_or_ask("M_Key", text).iberror("Bad M_Key")?),
    }
    Ok(())
}

fn apply_file(ctx: &Context, config: &mut Config, path: &Path, text: &str) -> Result<(), Failure> {
    let ignored = config.apply(text).map_err(|error| error.in_file(path))?;
    ctx.warn_of_lines(path, ignored);
    Ok(())
}

/// A key from the command line, where a word means "ask me". A script's unset variable is no key.
pub fn key_or_ask(name: &str, text: &str) -> Result<Key, Failure> {
    if text.is_empty() {
        return Ok(Key(0));
    }
    crate::formats::number::parse_as(text).map(Key).or_else(|_| ask_key(name))
}

#[cfg(test)]
mod tests {
    use crate::cli::testing::run_on;
    use crate::transport::offline::{Builder, Faulty};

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
