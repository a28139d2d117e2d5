//! The cables to be seen to, as CSV for the technician.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use crate::formats::spreadsheet::{csv_text, end_cells};
use crate::health::{Finding, Inputs, Severity};
use crate::model::{NamedPort, Planes, PortKey};
use crate::wire::PortNumber;

const HEADINGS: [&str; 11] = [
    "severity", "a_name", "a_port", "a_label", "a_guid", "b_name", "b_port", "b_label", "b_guid",
    "action", "id",
];

/// One cable, and what all the findings that name it ask for.
struct Job<'a> {
    severity: Severity,
    ends: Vec<NamedPort>,
    actions: Vec<&'a str>,
    ids: Vec<&'a str>,
}

pub fn write(out: &mut dyn Write, inputs: &Inputs, findings: &[Finding]) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(HEADINGS)?;
    for job in jobs(inputs, findings) {
        let mut record = vec![job.severity.to_string()];
        record.extend(end_cells(job.ends.first()));
        record.extend(end_cells(job.ends.get(1)));
        record.extend([csv_text(&job.actions.join(" ")), job.ids.join(" ")]);
        csv.write_record(record)?;
    }
    csv.flush()
}

/// In the order of the findings, which is worst first.
fn jobs<'a>(inputs: &Inputs, findings: &'a [Finding]) -> Vec<Job<'a>> {
    let planes = Planes::of(inputs.topology());
    // The planes of a port share a plug.
    let socket = |end: &NamedPort| match inputs.topology().by_key(end.port_key()) {
        Some(port) if planes.is_plane(port) => planes.named(inputs.names, port),
        _ => end.clone(),
    };
    let mut jobs = Vec::<Job>::new();
    let mut by_port = FxHashMap::<PortKey, Vec<usize>>::default();
    for finding in findings {
        for repair in &finding.repairs {
            let ends: Vec<_> = repair.ends.iter().map(socket).collect();
            let ports = known_ports(&ends);
            let mut others = ports.iter().filter_map(|port| by_port.get(port)).flatten().copied();
            let same = others.find(|&it| is_same_cable(&ports, &known_ports(&jobs[it].ends)));
            let index = same.unwrap_or(jobs.len());
            if same.is_none() {
                let (actions, ids) = (Vec::new(), Vec::new());
                jobs.push(Job { severity: finding.severity, ends, actions, ids });
            } else if ports.len() > known_ports(&jobs[index].ends).len() {
                jobs[index].ends = ends;
            }
            for port in ports {
                add_once(by_port.entry(port).or_default(), index);
            }
            add_once(&mut jobs[index].actions, &repair.action);
            add_once(&mut jobs[index].ids, &finding.id);
        }
    }
    jobs
}

fn known_ports(ends: &[NamedPort]) -> Vec<PortKey> {
    let known = ends
        .iter()
        .filter(|end| end.port != PortNumber::MANAGEMENT && end.node_guid != NamedPort::NO_GUID);
    known.map(|end| end.port_key()).collect()
}

/// One finding may know only one of its ends.
fn is_same_cable(a: &[PortKey], b: &[PortKey]) -> bool {
    a.iter().all(|port| b.contains(port)) || b.iter().all(|port| a.contains(port))
}

fn add_once<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
