//! The findings as text and as JSON, and the exit status.

use std::fmt::{self, Display};
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::options::Request;
use crate::cli::{Status, Text};
use crate::health::{Check, Diagnosis, Finding, Inputs, Omission, Severity};
use crate::text::{count, sanitize};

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

pub struct Report<'a> {
    pub inputs: &'a Inputs<'a>,
    pub diagnosis: Diagnosis,
    pub verdict: Verdict,
    /// Those that were not skipped.
    checks: Vec<Check>,
    ignored: usize,
}

impl<'a> Report<'a> {
    pub fn new(inputs: &'a Inputs<'a>, request: &Request, mut diagnosis: Diagnosis) -> Self {
        let found = diagnosis.findings.len();
        diagnosis.findings.retain(|finding| !request.ignored.contains(&finding.id));
        let mut checks = request.checks.clone();
        checks.retain(|&check| diagnosis.skipped.iter().all(|skipped| skipped.check != check));
        let verdict = match diagnosis.findings.first().map(|worst| worst.severity) {
            _ if request.is_explicit && !diagnosis.skipped.is_empty() => Verdict::Unknown,
            Some(Severity::Error) => Verdict::Errors,
            Some(Severity::Warning) => Verdict::Warnings,
            Some(Severity::Info) | None => Verdict::Healthy,
        };
        Self { inputs, verdict, checks, ignored: found - diagnosis.findings.len(), diagnosis }
    }

    /// The numbers of switches, host adapters and links.
    fn size(&self) -> [usize; 3] {
        let topology = self.inputs.topology();
        let hosts = topology.nodes().filter(|(_, node)| node.is_host());
        [topology.switches().count(), hosts.count(), topology.links().count()]
    }

    fn routes(&self) -> Option<u64> {
        let traced =
            self.checks.iter().any(|check| matches!(check, Check::Route | Check::CreditLoop));
        traced.then(|| self.inputs.routing().routes_traced())
    }

    /// The first line, which is all that a monitoring system shows.
    pub fn headline(&self) -> String {
        let counted = |severity, noun| match self.diagnosis.count(severity) {
            0 => None,
            number => Some(count(number, noun)),
        };
        let parts = [
            (self.verdict == Verdict::Unknown).then(|| "Could not check all".to_owned()),
            (self.verdict == Verdict::Healthy).then(|| "Healthy".to_owned()),
            counted(Severity::Error, "error"),
            counted(Severity::Warning, "warning"),
            counted(Severity::Info, "note"),
            (self.ignored > 0).then(|| format!("{} ignored", self.ignored)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub fn extent(&self) -> String {
        let [switches, hosts, links] = self.size();
        let mut parts =
            vec![count(switches, "switch"), count(hosts, "host adapter"), count(links, "link")];
        parts.extend(self.routes().map(|routes| count(routes, "route")));
        format!("{} of {}", count(self.checks.len(), "check"), parts.join(", "))
    }

    /// A line for each reason that checks were skipped or left incomplete.
    pub fn omissions(&self) -> Vec<String> {
        let lines = |heading: &str, omissions: &[Omission]| -> Vec<String> {
            let line = |alike: &[Omission]| {
                let checks: Vec<_> = alike.iter().map(|omission| omission.check.name()).collect();
                format!("{heading} {}: {}", checks.join(", "), alike[0].reason)
            };
            omissions.chunk_by(|a, b| a.reason == b.reason).map(line).collect()
        };
        [lines("Skipped", &self.diagnosis.skipped), lines("Incomplete", &self.diagnosis.incomplete)]
            .concat()
    }

    pub fn json(&self) -> Value {
        let [switches, hosts, links] = self.size();
        json!({
            "summary": {
                "status": self.verdict,
                "errors": self.diagnosis.count(Severity::Error),
                "warnings": self.diagnosis.count(Severity::Warning),
                "infos": self.diagnosis.count(Severity::Info),
                "ignored": self.ignored,
                "switches": switches,
                "hosts": hosts,
                "links": links,
                "routes": self.routes(),
                "checks": self.checks,
            },
            "skipped": self.diagnosis.skipped,
            "incomplete": self.diagnosis.incomplete,
            "findings": self.diagnosis.findings,
        })
    }

    pub fn write(&self, out: &mut Text, colour: bool) -> io::Result<()> {
        writeln!(out, "{} ({})", paint(colour, BOLD, self.headline()), self.extent())?;
        let mut namesakes = FxHashMap::<_, usize>::default();
        for (_, node) in self.inputs.topology().nodes() {
            *namesakes.entry(self.inputs.names.label(node)).or_default() += 1;
        }
        let findings = &self.diagnosis.findings;
        for alike in findings.chunk_by(|a, b| (a.severity, a.check) == (b.severity, b.check)) {
            for finding in alike.iter().take(MOST_PER_CHECK) {
                write_finding(out, colour, finding, &namesakes)?;
            }
            if let more @ 1.. = alike.len().saturating_sub(MOST_PER_CHECK) {
                let check = alike[0].check;
                writeln!(
                    out,
                    "\n{INDENT}{more} more of {check}: --json and --html list them all."
                )?;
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
    out: &mut Text,
    colour: bool,
    finding: &Finding,
    namesakes: &FxHashMap<String, usize>,
) -> io::Result<()> {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Info => CYAN,
    };
    let severity = paint(colour, style, format!("{:<8}", finding.severity));
    writeln!(out, "\n{severity} {}", paint(colour, BOLD, sanitize(&finding.message)))?;
    for line in &finding.evidence {
        writeln!(out, "{INDENT}{}", sanitize(line))?;
    }
    // A name that several nodes have does not say which is meant.
    let few = finding.ports.iter().filter(|_| finding.ports.len() <= MOST_PORT_LINES);
    for place in few.filter(|place| namesakes.get(&place.node()).is_some_and(|&nodes| nodes > 1)) {
        writeln!(out, "{INDENT}{place} is on the node {}", place.node_guid)?;
    }
    writeln!(out, "{INDENT}> {}", finding.advice)?;
    writeln!(out, "{INDENT}{}", paint(colour, FAINT, format_args!("id {}", finding.id)))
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
