//! The findings as text and as JSON.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::Serialize;

use super::subnet::Subnet;
use super::summary::Summary;
use crate::cli::{Output, Text};
use crate::health::{Diagnosis, Finding, Inputs, Severity};
use crate::text::{abridge, sanitize};

/// More findings of one check would hide those of the next. JSON and the page have them all.
const MOST_PER_CHECK: usize = 20;
const INDENT: &str = "         ";

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(skip)]
    pub inputs: &'a Inputs<'a>,
    pub summary: Summary,
    pub subnet: Subnet,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

impl Report<'_> {
    pub fn print(&self, output: &Output) -> io::Result<()> {
        output.text(|out| self.write(out, output.terminals.colour))?;
        output.members(self)
    }

    fn write(&self, out: &mut Text, colour: bool) -> io::Result<()> {
        writeln!(
            out,
            "{} ({})",
            paint(colour, BOLD, self.summary.headline()),
            self.summary.extent()
        )?;
        self.subnet.lines().iter().try_for_each(|line| writeln!(out, "{line}"))?;
        let findings = &self.diagnosis.findings;
        for alike in findings.chunk_by(|a, b| (a.severity, a.check) == (b.severity, b.check)) {
            let hint = format!(" of {}: --json and --html list them all.", alike[0].check);
            let paragraphs = alike.iter().map(|it| fmt::from_fn(|f| write_finding(f, colour, it)));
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

fn write_finding(out: &mut fmt::Formatter<'_>, colour: bool, finding: &Finding) -> fmt::Result {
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
