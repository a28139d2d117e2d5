//! The definition of a command, from which its parser, help and manual page all come.

use super::{Common, Context, Outcome, Status};

pub struct Tool {
    pub name: &'static str,
    /// Other names that it answers to, such as `dump_lfts.sh`.
    pub aliases: &'static [&'static str],
    pub purpose: Purpose,
    pub style: Style,
    /// One line, with no full stop.
    pub summary: &'static str,
    /// Paragraphs for the help and the manual page.
    pub description: &'static str,
    pub examples: &'static [Example],
    /// The words that it takes as operations, for the shell to complete.
    pub operations: &'static [&'static str],
    /// Adds its own options and operands: `augment_args` of its `clap::Args`.
    pub options: fn(clap::Command) -> clap::Command,
    /// The common options that it lacks. One whose letter the tool has taken, and
    /// which is not listed, becomes another name for the tool's option, as in the legacy tools.
    pub without: &'static [Common],
    /// Those that several commands have, but not all.
    pub extras: &'static [Common],
    pub run: fn(&Context) -> Outcome,
}

/// The arguments after the command's name, and what they do.
pub struct Example(pub &'static str, pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// From infiniband-diags: long options may be abbreviated, help goes to standard error with
    /// status 2, and a failure is status 255.
    Legacy,
    /// A shell script in infiniband-diags: as `Legacy`, but bad usage is status 255 too.
    Script,
    /// New in ibdiag. Bad usage and failures both give this status.
    Native { trouble: Status },
}

/// The headings under which bare `ibdiag` lists the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Diagnose,
    Watch,
    Topology,
    Routes,
    Query,
    Change,
    Test,
    Save,
    Setup,
}

impl Purpose {
    pub const HEADINGS: [(Self, &'static str); 9] = [
        (Self::Diagnose, "Find what is wrong"),
        (Self::Watch, "Watch traffic and errors"),
        (Self::Topology, "List the fabric"),
        (Self::Routes, "Inspect routes"),
        (Self::Query, "Ask one port, node or manager"),
        (Self::Change, "Change settings"),
        (Self::Test, "Test a path or a subnet manager"),
        (Self::Save, "Save, compare and export"),
        (Self::Setup, "Set up"),
    ];
}

impl Tool {
    /// What a legacy command has unless it says otherwise.
    pub const LEGACY: Self = Self {
        name: "",
        aliases: &[],
        purpose: Purpose::Query,
        style: Style::Legacy,
        summary: "",
        description: "",
        examples: &[],
        operations: &[],
        options: |command| command,
        without: &[],
        extras: &[],
        run: |_| unreachable!("every command says what it runs"),
    };

    /// The same for one of ibdiag's own.
    pub const NATIVE: Self = Self {
        style: Style::Native { trouble: Status(2) },
        extras: &[Common::NAME_MAP],
        ..Self::LEGACY
    };

    /// The names under which infiniband-diags has its commands.
    pub fn legacy_names(tools: &[&Self]) -> impl Iterator<Item = &'static str> {
        tools.iter().filter(|tool| tool.is_legacy()).flat_map(|tool| tool.names())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub fn is_legacy(&self) -> bool {
        matches!(self.style, Style::Legacy | Style::Script)
    }

    pub(super) fn usage_status(&self) -> Status {
        match self.style {
            Style::Legacy => Status(2),
            Style::Script => Status(255),
            Style::Native { trouble } => trouble,
        }
    }

    pub(super) fn failure_status(&self) -> Status {
        match self.style {
            Style::Legacy | Style::Script => Status(255),
            Style::Native { trouble } => trouble,
        }
    }
}
