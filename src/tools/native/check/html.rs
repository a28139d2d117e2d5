//! The findings as a page, and as marks on its map.

use super::report::Report;
use super::summary::omissions;
use crate::formats::map::{Alert, Marks};
use crate::formats::page::{Entry, Page};
use crate::health::{Finding, Severity};
use crate::model::{NamedPort, Topology};

/// Information about more ports than this would colour the whole map, and point at nothing.
const MOST_INFO_MARKS: usize = 16;

pub fn page<'a>(report: &'a Report) -> Page<'a> {
    let (topology, findings) = (report.inputs.topology(), &report.diagnosis.findings);
    let mut marks = Marks::default();
    findings.iter().for_each(|finding| mark(&mut marks, topology, finding));
    let taken = report.inputs.snapshot.taken;
    let taken = taken.map(|time| time.strftime("Swept on %Y-%m-%d at %H:%M:%S UTC.").to_string());
    let outcome = format!("{} ({}).", report.headline(), report.summary.extent());
    let subnet = report.subnet.lines().into_iter().map(|line| line + ".");
    Page {
        title: "InfiniBand fabric check",
        summary: [outcome].into_iter().chain(subnet).chain(taken).collect(),
        entries: findings.iter().map(entry).collect(),
        omissions: omissions(&report.diagnosis),
        topology,
        names: report.inputs.names,
        marks,
    }
}

fn alert(finding: &Finding) -> Alert {
    match finding.severity {
        Severity::Error => Alert::Error,
        Severity::Warning => Alert::Warning,
        Severity::Info => Alert::Info,
    }
}

fn mark(marks: &mut Marks, topology: &Topology, finding: &Finding) {
    if finding.severity == Severity::Info && finding.ports.len() > MOST_INFO_MARKS {
        return;
    }
    for place in &finding.ports {
        if let Some(node) = topology.by_guid(place.node_guid) {
            marks.mark_port(topology, node.port(place.port), alert(finding), &finding.message);
        }
    }
}

fn entry(finding: &Finding) -> Entry<'_> {
    let row = |place: &NamedPort| {
        let lid = place.lid.map_or("none".to_owned(), |lid| lid.to_string());
        [place.node(), place.number_and_label(), lid, place.node_guid.to_string()]
    };
    Entry {
        alert: alert(finding),
        id: &finding.id,
        message: &finding.message,
        evidence: &finding.evidence,
        advice: &finding.advice,
        ports: finding.ports.iter().map(row).collect(),
    }
}
