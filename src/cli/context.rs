//! What a running command is given.

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, FromArgMatches};
use serde::Serialize;
use serde_json::Value;

use super::common::Given;
use super::dispatch::{Surroundings, Terminals};
use super::output::Output;
use super::{Common, Failure, ResultExt, Text, Tool, device, offline};
use crate::fabric::Fabric;
use crate::formats::{ParseError, name_map, read_text};
use crate::model::{NameMap, Nameplate, Topology};
use crate::sys::sysfs::Sysfs;
use crate::transport::pcap::Capture;
use crate::transport::{LocalPort, Transport};

/// Under /etc, where rdma-core and the distributions have put it.
const NAME_MAP_FILES: [&str; 3] =
    ["rdma/ib-node-name-map", "infiniband-diags/ib-node-name-map", "ib-node-name-map"];
/// The wrong file would otherwise fill the screen.
const MOST_LINES_NAMED: usize = 10;
const MOST_LINES_LISTED: usize = 100;

/// What a command must be able to send. A virtual function has no QP0, and so sends no SMPs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Smps,
    GmpsOnly,
}

pub struct Context {
    pub common: Common,
    pub terminals: Terminals,
    /// Every command, for those that are about commands.
    pub tools: &'static [&'static Tool],
    pub(super) tool: &'static Tool,
    pub(super) output: RefCell<Output>,
    pub(super) fabric: RefCell<Option<Fabric>>,
    pub(super) sysfs: Sysfs,
    pub(super) held_port: OnceCell<LocalPort>,
    pub(super) capture: OnceCell<Capture>,
    /// Of the local device in the demo or a saved fabric, once that is open.
    pub(super) nameplate: RefCell<Nameplate>,
    matches: ArgMatches,
    etc: Option<PathBuf>,
    saved_fabric: Option<PathBuf>,
    transport: RefCell<Option<Box<dyn Transport>>>,
    names: OnceCell<NameMap>,
    pub(super) needs: Cell<Needs>,
    /// What was discovered in order to look up a name.
    pub(super) surveyed: OnceCell<Topology>,
    pub(super) keyboard: RefCell<Option<Box<dyn io::Read>>>,
    /// Numbers that may not mean what the user meant.
    doubts: RefCell<Vec<String>>,
}

impl Context {
    pub(super) fn new(
        tool: &'static Tool,
        tools: &'static [&'static Tool],
        matches: ArgMatches,
        output: Output,
        surroundings: Surroundings,
    ) -> Self {
        let Surroundings { terminals, etc, sysfs, saved_fabric, transport, keyboard } =
            surroundings;
        Self {
            common: Common::default(),
            terminals,
            tools,
            tool,
            output: output.into(),
            fabric: RefCell::default(),
            nameplate: RefCell::default(),
            sysfs,
            held_port: OnceCell::new(),
            capture: OnceCell::new(),
            matches,
            etc,
            saved_fabric,
            transport: transport.into(),
            names: OnceCell::new(),
            needs: Needs::Smps.into(),
            surveyed: OnceCell::new(),
            keyboard: keyboard.into(),
            doubts: RefCell::default(),
        }
    }

    /// The command's own options and operands.
    pub fn options<T: FromArgMatches>(&self) -> Result<T, Failure> {
        T::from_arg_matches(&self.matches).map_err(Failure::usage)
    }

    /// Where an option last stands on the command line, for options of which the last one wins.
    pub fn position_of(&self, id: &str) -> Option<usize> {
        self.given().position(id)
    }

    /// Where each value of an option that may be repeated stands on the command line.
    pub fn positions_of(&self, id: &str) -> impl Iterator<Item = usize> {
        self.matches.indices_of(id).into_iter().flatten()
    }

    pub(super) fn given(&self) -> Given<'_> {
        Given(&self.matches)
    }

    pub fn is_json(&self) -> bool {
        self.output.borrow().json
    }

    pub fn is_dry_run(&self) -> bool {
        self.common.fabric.dry_run
    }

    /// Gives a result, or a part of one. The JSON must be an object, and is merged into the
    /// command's one document. Neither closure may write through this context.
    pub fn report(
        &self,
        text: impl FnOnce(&mut Text) -> io::Result<()>,
        json: impl FnOnce() -> Value,
    ) -> io::Result<()> {
        if self.is_json() {
            self.output.borrow_mut().merge(json());
        }
        self.text(text)
    }

    /// As [`report`](Self::report), for a result that is too large to be held as JSON values. A
    /// command can give one.
    pub fn report_large<T: Serialize + 'static>(
        &self,
        result: T,
        text: impl FnOnce(&T, &mut Text) -> io::Result<()>,
    ) -> io::Result<()> {
        self.text(|out| text(&result, out))?;
        if self.is_json() {
            self.output.borrow_mut().merge_large(result);
        }
        Ok(())
    }

    /// JSON that has no counterpart in the text.
    pub fn json(&self, json: impl FnOnce() -> Value) -> io::Result<()> {
        self.report(|_| Ok(()), json)
    }

    /// Text that has no counterpart in JSON, such as a heading.
    pub fn text(&self, text: impl FnOnce(&mut Text) -> io::Result<()>) -> io::Result<()> {
        if self.is_json() { Ok(()) } else { self.output.borrow_mut().text(text) }
    }

    /// Gives one record of a stream at once: as text, or as a line of JSON.
    pub fn stream(
        &self,
        text: impl FnOnce(&mut Text) -> io::Result<()>,
        json: impl FnOnce() -> Value,
    ) -> io::Result<()> {
        self.output.borrow_mut().stream(text, json)
    }

    /// Writes on standard error, after the command's name.
    pub fn note(&self, message: impl Display) {
        self.output.borrow_mut().tell(format_args!("{}: {message}", self.tool.name));
    }

    pub fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    /// Writes on standard error, as it is.
    pub fn tell(&self, message: impl Display) {
        self.output.borrow_mut().tell(message);
    }

    /// Warns once of a list of things that went wrong, if there are any.
    pub fn warn_of_each(&self, heading: &str, mut lines: Vec<String>) {
        if let left @ 1.. = lines.len().saturating_sub(MOST_LINES_LISTED) {
            lines.truncate(MOST_LINES_LISTED);
            lines.push(format!("and {left} more, which --json lists"));
        }
        if !lines.is_empty() {
            self.warn(format_args!("{heading}:\n  {}", lines.join("\n  ")));
        }
    }

    /// The legacy tools ignore operands beyond their last.
    pub fn warn_of_surplus(&self, operands: &[String]) {
        if !operands.is_empty() {
            self.warn(format_args!("ignoring {:?}: too many operands", operands.join(" ")));
        }
    }

    /// Names the lines of a file that were passed over.
    pub fn warn_of_lines(&self, path: &Path, faults: Vec<ParseError>) {
        let unnamed = faults.len().saturating_sub(MOST_LINES_NAMED);
        for fault in faults.into_iter().take(MOST_LINES_NAMED) {
            self.warn(format_args!("{}; the line is ignored", fault.in_file(path)));
        }
        if unnamed > 0 {
            self.warn(format_args!("{}: {unnamed} more lines are ignored", path.display()));
        }
    }

    pub(super) fn doubt(&self, doubt: String) {
        self.warn(&doubt);
        self.doubts.borrow_mut().push(doubt);
    }

    /// The first of these files under /etc that exists.
    pub fn system_file(&self, names: &[&str]) -> Option<PathBuf> {
        let etc = self.etc.as_ref()?;
        names.iter().map(|name| etc.join(name)).find(|path| path.exists())
    }

    /// The map of `--node-name-map`, or else the system's. Its faults are only warned of.
    pub fn names(&self) -> &NameMap {
        self.names.get_or_init(|| {
            let given = self.given().path("node-name-map").map(Path::to_owned);
            let Some(path) = given.or_else(|| self.system_file(&NAME_MAP_FILES)) else {
                return NameMap::default();
            };
            let text = read_text(&path, name_map::SIZE_LIMIT).inspect_err(|error| {
                self.warn(format_args!("{error}; going on without the name map"))
            });
            let (names, faults) = name_map::parse(&text.unwrap_or_default());
            self.warn_of_lines(&path, faults);
            names
        })
    }

    /// The fabric, opened on first use, for a command that only reads.
    pub fn fabric(&self, needs: Needs) -> Result<Fabric, Failure> {
        if let Some(fabric) = &*self.fabric.borrow() {
            return Ok(fabric.clone());
        }
        self.needs.set(needs);
        let mut fabric = Fabric::new(self.recorded(self.open(needs)?)?, self.common.fabric);
        if let Some(manager) = &self.common.named_manager {
            let lid = fabric.block_on(self.resolve_lid(&fabric, manager));
            fabric = fabric.with_sm_lid(lid.iberror(manager.not_the_manager())?);
        }
        Ok(self.fabric.borrow_mut().insert(fabric).clone())
    }

    /// The fabric, for a command that will change it: refused if a number so far was in doubt.
    pub fn fabric_to_change(&self, needs: Needs) -> Result<Fabric, Failure> {
        if let Some(doubt) = self.doubts.borrow().first() {
            let failure = Failure::invalid(format!("nothing was changed, because {doubt}"));
            return Err(failure.advice("write the number without the zero, or with 0x"));
        }
        self.fabric(needs)
    }

    /// Closes the fabric once its last handle is dropped, so that the next use opens it afresh.
    pub fn disconnect(&self) {
        self.fabric.take();
    }

    /// Where packets go. The command line wins over the environment.
    pub fn source(&self) -> Source<'_> {
        let given = self.given();
        match (given.count("demo"), given.path("fabric"), &self.saved_fabric) {
            (1.., _, _) => Source::Demo,
            (_, Some(path), _) => Source::Saved { path, from_environment: false },
            (_, _, Some(path)) => Source::Saved { path, from_environment: true },
            _ => Source::Device,
        }
    }

    fn open(&self, needs: Needs) -> Result<Box<dyn Transport>, Failure> {
        let routes = self.given().path("fabric-routes");
        match (self.transport.take(), self.source()) {
            (Some(transport), _) => Ok(transport),
            (_, Source::Saved { path, from_environment }) => {
                if from_environment {
                    self.note(format_args!(
                        "using the saved fabric {}, as IBDIAG_FABRIC says",
                        path.display()
                    ));
                }
                offline::open_saved(self, path, routes)
            }
            _ if routes.is_some() => Err(Failure::usage("--fabric-routes needs --fabric")),
            (_, Source::Demo) => {
                self.note("this is the demo: a simulated fabric, not yours");
                Ok(offline::open_demo(self))
            }
            (_, Source::Device) => device::open(self, needs).map_err(|it| self.failed_to_open(it)),
        }
    }

    /// Adds what the legacy tools say of a local port that they cannot use.
    pub(super) fn failed_to_open(&self, failure: Failure) -> Failure {
        let device = self.common.device.as_deref().unwrap_or("(null)");
        let port = self.common.port.unwrap_or_default();
        failure.iberror(format!("Failed to open '{device}' port '{port}'"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    Device,
    Demo,
    Saved { path: &'a Path, from_environment: bool },
}
