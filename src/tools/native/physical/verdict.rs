//! What to say of one cable: its faults by the rules of `check`, and what could not be seen.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::health::physical::{CableEnd, JudgedCable, Symptom, is_too_brief};
use crate::health::{self, Check, Finding, Inputs, Severity};
use crate::model::physical::{Limits, Module, PhysicalPort};
use crate::model::{CableRate, NameMap, NamedPort, Planes, PortId, PortKey, Snapshot, Unread};
use crate::text::duration;
use crate::wire::smp::{PhysicalState, PortState};
use crate::wire::vendor::registers::DiagnosisPage;

/// Those that need no more than the topology, and judge a single link.
const LINK_CHECKS: [Check; 3] = [Check::LinkState, Check::LinkDegraded, Check::LinkMismatch];

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Error,
    Warning,
    Down,
    /// It is up, and nothing is known to be wrong, but what would show it was not seen.
    Unknown,
    Healthy,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Down => "down",
            Self::Unknown => "unknown",
            Self::Healthy => "healthy",
        })
    }
}

/// One thing that is wrong with a cable, whichever rule found it.
#[derive(Serialize)]
pub struct Fault {
    pub severity: Severity,
    /// Of a fault in the registers' readings.
    pub symptom: Option<Symptom>,
    /// Which of the ends has it.
    pub end: Option<usize>,
    pub lane: Option<u8>,
    #[serde(skip)]
    pub brief: String,
    pub message: String,
    #[serde(skip)]
    pub advice: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub rate: Option<CableRate>,
    /// The likeliest cause first.
    pub faults: Vec<Fault>,
    pub suspect_end: Option<usize>,
    pub advice: Option<String>,
    /// What the verdict could not take into account.
    pub unseen: Vec<String>,
    pub ends: Vec<End>,
}

#[derive(Serialize)]
pub struct End {
    #[serde(flatten)]
    pub place: NamedPort,
    #[serde(skip)]
    pub is_up: bool,
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    #[serde(flatten)]
    pub physical: PhysicalPort,
    /// Why some or all of that is unknown.
    #[serde(serialize_with = "message_of")]
    pub unread: Option<Unread>,
}

fn message_of<S: serde::Serializer>(unread: &Option<Unread>, to: S) -> Result<S::Ok, S::Error> {
    unread.as_ref().map(|why| &why.message).serialize(to)
}

/// Judges the cables of one reading.
pub struct Judge<'a> {
    snapshot: &'a Snapshot,
    pub planes: Planes<'a>,
    names: &'a NameMap,
    limits: &'a Limits,
    findings: Vec<Finding>,
    /// The findings that name each port.
    by_port: FxHashMap<PortKey, Vec<usize>>,
}

impl<'a> Judge<'a> {
    /// `names` are [shortened](NameMap::shortened).
    pub fn new(snapshot: &'a Snapshot, names: &'a NameMap, limits: &'a Limits) -> Self {
        let mut findings = health::diagnose(&Inputs::new(snapshot, names), &LINK_CHECKS).findings;
        findings.retain(|it| it.severity != Severity::Info && LINK_CHECKS.contains(&it.check));
        let mut by_port = FxHashMap::<_, Vec<_>>::default();
        for (index, finding) in findings.iter().enumerate() {
            for port in &finding.ports {
                by_port.entry(port.port_key()).or_default().push(index);
            }
        }
        let planes = Planes::of(&snapshot.topology);
        Self { snapshot, planes, names, limits, findings, by_port }
    }

    pub fn cable(&self, port: PortId) -> JudgedCable {
        JudgedCable::of(self.snapshot, &self.planes, self.names, self.limits, port)
    }

    /// `more` are faults that only the caller knows of.
    pub fn report(&self, cable: JudgedCable, more: Vec<Fault>) -> Report {
        let mut faults = Vec::new();
        for fault in &cable.faults {
            faults.push(Fault {
                severity: fault.sign.severity,
                symptom: Some(fault.sign.symptom),
                end: Some(fault.end),
                lane: fault.sign.lane,
                brief: cable.in_brief(fault),
                message: cable.in_full(fault),
                advice: cable.advice(),
            });
        }
        faults.extend(self.faults_of_link(&cable).into_iter().chain(more));
        let is_up = cable.ends[0].is_up;
        let counted: Vec<_> = cable.ends.iter().filter_map(CableEnd::bit_errors).collect();
        let is_seen = !counted.is_empty()
            && !counted.iter().any(|errors| is_too_brief(errors, self.limits))
            && cable.ends.iter().all(|end| end.failure().is_none());
        let verdict = match faults.iter().map(|fault| fault.severity).min() {
            Some(Severity::Error) => Verdict::Error,
            Some(_) => Verdict::Warning,
            None if !is_up => Verdict::Down,
            None if !is_seen => Verdict::Unknown,
            None => Verdict::Healthy,
        };
        Report {
            verdict,
            rate: self.planes.rate(cable.ends[0].id),
            suspect_end: faults.first().and_then(|fault| fault.end),
            advice: faults.first().and_then(|fault| fault.advice.clone()),
            faults,
            unseen: cable.ends.iter().filter_map(|end| self.unseen(end)).collect(),
            ends: cable.ends.into_iter().map(|end| self.end(end)).collect(),
        }
    }

    fn faults_of_link(&self, cable: &JudgedCable) -> Vec<Fault> {
        let topology = &self.snapshot.topology;
        let near = &cable.ends[0];
        let ports = self.planes.planes_of(near.id).into_iter().map(|port| topology.key(port));
        let mut indexes: Vec<_> = ports.filter_map(|it| self.by_port.get(&it)).flatten().collect();
        indexes.sort_unstable();
        indexes.dedup();
        let mut faults = Vec::new();
        for finding in indexes.into_iter().map(|&index| &self.findings[index]) {
            let (brief, message) = (finding.check.to_string(), finding.message.clone());
            faults.push(Fault::new(finding.severity, brief, message, &finding.advice));
        }
        if near.is_up && cable.ends.len() == 1 {
            let message = format!("{} has a link, but its far end was not discovered", near.place);
            let advice = "`ibdiag check` tells why.";
            faults.push(Fault::new(Severity::Warning, "unseen far end".into(), message, advice));
        }
        faults
    }

    fn unseen(&self, end: &CableEnd) -> Option<String> {
        let why = match (&end.unread, end.bit_errors()) {
            (Some(unread), _) => unread.to_string(),
            (None, Some(errors)) if is_too_brief(errors, self.limits) => {
                format!("{} of bit errors are too few to judge by", duration(errors.seconds))
            }
            (None, None) if end.is_up => "its bit errors are unknown".to_owned(),
            (None, _) if end.is_up && end.physical.is_plugged.is_none() => {
                "its module is unknown".to_owned()
            }
            (None, _) if end.module().is_some_and(Module::lacks_limits) => {
                "its module has no limits to judge some readings by".to_owned()
            }
            (None, _) => return None,
        };
        Some(format!("{}: {why}", end.place))
    }

    fn end(&self, CableEnd { id, place, is_up, physical, unread }: CableEnd) -> End {
        let info = self.planes.port_info(id);
        let (state, physical_state) = info.map(|it| (it.state(), it.physical_state())).unzip();
        End { place, is_up, state, physical_state, physical, unread }
    }
}

impl Fault {
    /// One that is of neither end in particular.
    pub fn new(severity: Severity, brief: String, message: String, advice: &str) -> Self {
        let advice = Some(advice.to_owned());
        Self { severity, symptom: None, end: None, lane: None, brief, message, advice }
    }
}

impl Report {
    /// The likeliest cause of what is wrong, in a few words.
    pub fn cause(&self) -> Option<&str> {
        Some(&self.faults.first()?.brief)
    }

    /// With a module in the cage, what keeps the link down now matters more than what took it down.
    pub fn why_down(&self) -> String {
        let PhysicalPort { is_plugged, diagnosis, last_down, .. } = &self.ends[0].physical;
        let diagnosis = diagnosis.as_ref().filter(|it| it.opcode != DiagnosisPage::NO_FAULT);
        match (is_plugged, diagnosis.and_then(|it| it.message.as_ref()), last_down) {
            (Some(true), Some(message), _) => format!("the firmware says {message}"),
            (Some(true), None, _) => "a module is plugged in".to_owned(),
            (_, _, Some(last)) => last.reason.to_string(),
            (Some(false), ..) => "the cage is empty".to_owned(),
            (None, ..) => "it has no link".to_owned(),
        }
    }
}
