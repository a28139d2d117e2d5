//! The verdict, and how much of the fabric it rests on.

use serde::Serialize;

use super::options::Request;
use super::report::Report;
use super::subnet::Subnet;
use crate::cli::Status;
use crate::health::{Check, Diagnosis, Inputs, Severity};
use crate::text::count;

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
}
