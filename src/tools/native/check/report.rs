//! The findings as text and as JSON, and the exit status.

use std::fmt::{self, Display};
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::options::Request;
use super::subnet::Subnet;
use crate::cli::{Output, Status, Text};
use crate::health::{Check, Diagnosis, Finding, Inputs, Severity};
use crate::text::{abridge, count, sanitize};

/// More findings of one check would hide those of the next. JSON and the page have them all.
const MOST_PER_CHECK: usize = 20;
const MOST_PORT_LINES: usize = 4;
const INDENT: &str = "         ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Healthy = 0,
    Warnings = 1,
    Errors = 2,
    Unknown = 3,
}

impl Verdict {
    pub const fn status(self) -> Status {
        Status(self as u8)
    }
}

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(skip)]
    pub inputs: &'a Inputs<'a>,
    pub summary: Summary,
    pub subnet: Subnet,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Serialize)]
pub struct Summary {
    #[serde(rename = "status")]
    pub verdict: Verdict,
    errors: usize,
    warnings: usize,
    infos: usize,
    ignored: usize,
    switches: usize,
    hosts: usize,
    links: usize,
    routes: Option<u64>,
    /// Those that were not skipped.
    checks: Vec<Check>,
}

impl Summary {
    /// The first line, which is all that a monitoring system shows.
    pub fn headline(&self) -> String {
        let mut parts = match self.verdict {
            Verdict::Unknown => vec!["Could not check all".to_owned()],
            Verdict::Healthy => vec!["Healthy".to_owned()],
            Verdict::Warnings | Verdict::Errors => Vec::new(),
        };
        let found = [(self.errors, "error"), (self.warnings, "warning"), (self.infos, "note")];
        parts.extend(found.iter().filter(|it| it.0 > 0).map(|&(number, noun)| count(number, noun)));
        parts.extend((self.ignored > 0).then(|| format!("{} ignored", self.ignored)));
        parts.join(", ")
    }

    pub fn extent(&self) -> String {
        let sizes = [(self.switches, "switch"), (self.hosts, "host adapter"), (self.links, "link")];
        let mut parts = sizes.map(|(number, noun)| count(number, noun)).to_vec();
        parts.extend(self.routes.map(|routes| count(routes, "route")));
        format!("{} of {}", count(self.checks.len(), "check"), parts.join(", "))
    }
}

impl<'a> Report<'a> {
    pub fn new(
        inputs: &'a Inputs<'a>,
        request: &Request,
        subnet: Subnet,
        mut diagnosis: Diagnosis,
    ) -> Self {
        let found = diagnosis.findings.len();
        diagnosis.findings.retain(|finding| !request.ignored.contains(&finding.id));
        let mut checks = request.checks.clone();
        checks.retain(|&check| diagnosis.skipped.iter().all(|skipped| skipped.check != check));
        let has_traced = checks.contains(&Check::Route) || checks.contains(&Check::CreditLoop);
        let merged = inputs.topology().merged();
        let summary = Summary {
            verdict: match diagnosis.findings.first().map(|worst| worst.severity) {
                _ if request.is_explicit && !diagnosis.skipped.is_empty() => Verdict::Unknown,
                Some(Severity::Error) => Verdict::Errors,
                Some(Severity::Warning) => Verdict::Warnings,
                Some(Severity::Info) | None => Verdict::Healthy,
            },
            errors: diagnosis.count(Severity::Error),
            warnings: diagnosis.count(Severity::Warning),
            infos: diagnosis.count(Severity::Info),
            ignored: found - diagnosis.findings.len(),
            switches: merged.switches().count(),
            hosts: inputs.topology().nodes().filter(|(_, node)| node.is_host()).count(),
            links: merged.links().count(),
            routes: has_traced.then(|| inputs.routing().routes_traced()),
            checks,
        };
        Self { inputs, summary, subnet, diagnosis }
    }

    pub fn print(&self, output: &Output) -> io::Result<()> {
        output.text(|out| self.write(out, output.terminals.colour))?;
        output.members(self)
    }

    /// A line for each reason that checks were skipped or left incomplete.
    pub fn omissions(&self) -> Vec<String> {
        let Diagnosis { skipped, incomplete, .. } = &self.diagnosis;
        let mut lines = Vec::new();
        for (heading, omissions) in [("Skipped", skipped), ("Incomplete", incomplete)] {
            for alike in omissions.chunk_by(|a, b| a.reason == b.reason) {
                let checks: Vec<_> = alike.iter().map(|omission| omission.check.name()).collect();
                lines.push(format!("{heading} {}: {}", checks.join(", "), alike[0].reason));
            }
        }
        lines
    }

    fn write(&self, out: &mut Text, colour: bool) -> io::Result<()> {
        writeln!(
            out,
            "{} ({})",
            paint(colour, BOLD, self.summary.headline()),
            self.summary.extent()
        )?;
        self.subnet.lines().iter().try_for_each(|line| writeln!(out, "{line}"))?;
        let mut namesakes = FxHashMap::<_, usize>::default();
        for (_, node) in self.inputs.topology().nodes() {
            *namesakes.entry(self.inputs.names.label(node)).or_default() += 1;
        }
        let findings = &self.diagnosis.findings;
        for alike in findings.chunk_by(|a, b| (a.severity, a.check) == (b.severity, b.check)) {
            let hint = format!(" of {}: --json and --html list them all.", alike[0].check);
            let paragraphs =
                alike.iter().map(|it| fmt::from_fn(|f| write_finding(f, colour, it, &namesakes)));
            for paragraph in abridge(MOST_PER_CHECK, paragraphs, &hint) {
                writeln!(out, "\n{paragraph}")?;
            }
        }
        let omissions = self.omissions();
        if !findings.is_empty() && !omissions.is_empty() {
            writeln!(out)?;
        }
        omissions.iter().try_for_each(|line| writeln!(out, "{}", paint(colour, FAINT, line)))
    }
}

fn write_finding(
    out: &mut fmt::Formatter<'_>,
    colour: bool,
    finding: &Finding,
    namesakes: &FxHashMap<String, usize>,
) -> fmt::Result {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Info => CYAN,
    };
    let severity = paint(colour, style, format!("{:<8}", finding.severity));
    writeln!(out, "{severity} {}", paint(colour, BOLD, sanitize(&finding.message)))?;
    for line in &finding.evidence {
        writeln!(out, "{INDENT}{}", sanitize(line))?;
    }
    // A name that several nodes have does not say which is meant.
    let few = if finding.ports.len() <= MOST_PORT_LINES { &finding.ports[..] } else { &[] };
    for place in few.iter().filter(|place| namesakes.get(&place.node()) > Some(&1)) {
        let guid = place.node_guid.to_string();
        if !finding.evidence.iter().any(|line| line.contains(&guid)) {
            writeln!(out, "{INDENT}{place} is on the node {guid}")?;
        }
    }
    writeln!(out, "{INDENT}> {}", finding.advice)?;
    write!(out, "{INDENT}{}", paint(colour, FAINT, format_args!("id {}", finding.id)))
}

const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "1;31";
const YELLOW: &str = "1;33";
const CYAN: &str = "36";

fn paint(colour: bool, style: &str, text: impl Display) -> impl Display {
    fmt::from_fn(
        move |f| if colour { write!(f, "\x1b[{style}m{text}\x1b[0m") } else { text.fmt(f) },
    )
}
