//! How many planted faults `check` finds, and how many false alarms it raises. docs/check.md has the
//! method, and `bench/verdict` runs it on any saved fabric.

mod faults;

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use fastrand::Rng;

use self::faults::{Fault, Planted, Site};
use super::fabrics::{FatTree, Hosts, RAILS, THREE_TIERS, TWO_TIERS};
use crate::formats::load_fabric;
use crate::health::{Check, Finding, Inputs, Severity, diagnose};
use crate::model::{Facts, NameMap, PortKey, Snapshot, Topology};

const FAULTS: [Fault; 6] = [
    Fault::None,
    Fault::LostUplinks,
    Fault::NarrowLink,
    Fault::LostAdapter,
    Fault::CrossedRails,
    Fault::AbsentSwitch,
];
const PERCENT_OFF: [usize; 3] = [0, 10, 30];

#[derive(Default)]
struct Score {
    /// By fault: how many were found, and how many planted.
    found: BTreeMap<Fault, (usize, usize)>,
    misses: Vec<String>,
    false_alarms: Vec<String>,
}

impl Score {
    fn percent(&self) -> f64 {
        let (found, planted) =
            self.found.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        100.0 * found as f64 / planted as f64
    }
}

/// The warnings and errors of every check that a topology alone allows.
fn alarms(topology: Topology, facts: Facts) -> Vec<Finding> {
    let snapshot = Snapshot { facts, ..topology.into() };
    let names = NameMap::default().shortened(&snapshot.topology);
    let checks: Vec<_> = Check::ALL.into_iter().filter(|it| it.needs().is_none()).collect();
    let mut findings = diagnose(&Inputs::new(&snapshot, &names), &checks).findings;
    findings.retain(|it| it.severity != Severity::Info);
    findings
}

fn places(finding: &Finding) -> impl Iterator<Item = (Check, PortKey)> {
    finding.ports.iter().map(|port| (finding.check, (port.node_guid, port.port)))
}

fn score(fabric: &Snapshot, trials: usize, seed: u64) -> Score {
    let (topology, facts) = (&*fabric.topology.merged(), fabric.facts);
    let before = alarms(topology.clone(), facts);
    let known: BTreeSet<_> = before.iter().flat_map(places).collect();
    let (site, mut rng, mut score) = (Site::new(topology), Rng::with_seed(seed), Score::default());
    for fault in FAULTS.into_iter().filter(|&it| site.can_have(it)) {
        for percent_off in PERCENT_OFF.into_iter().cycle().take(trials) {
            let Some(planted) = (0..100).find_map(|_| site.plant(fault, percent_off, &mut rng))
            else {
                continue;
            };
            let Planted { topology, check, at, near } = planted;
            let trial = format!("{fault:?}, {percent_off}% off, at {:?}", at.first());
            let mut is_found = false;
            for finding in alarms(topology, facts) {
                let new: Vec<_> = places(&finding).filter(|it| !known.contains(it)).collect();
                let is_right = |(of, port): &(Check, PortKey)| {
                    *of == check && (at.contains(port) || near.contains(port))
                };
                // Many lost uplinks may also be told of at the switch where they meet.
                let is_repeat = is_found && fault != Fault::LostUplinks && !new.is_empty();
                if is_repeat || !new.iter().all(is_right) {
                    score
                        .false_alarms
                        .push(format!("{trial}: {} {:?}", finding.message, finding.evidence));
                } else if new.iter().any(|(_, port)| at.contains(port)) {
                    is_found = true;
                }
            }
            if fault != Fault::None {
                let (found, planted) = score.found.entry(fault).or_default();
                *found += usize::from(is_found);
                *planted += 1;
                score.misses.extend((!is_found).then_some(trial));
            }
        }
    }
    score
}

#[test]
fn faults_planted_in_generated_fabrics_are_found_with_no_false_alarm() {
    let many_rails = FatTree { pods: 4, cores: 2, hosts: Hosts::Rails(8, 8), ..RAILS };
    for (name, tree) in [
        ("two tiers", TWO_TIERS),
        ("rails", RAILS),
        ("three tiers", THREE_TIERS),
        ("three tiers with rails", many_rails),
    ] {
        let mut fabric = tree.builder().build().snapshot().clone();
        for facts in [Facts::all(), Facts::all() - Facts::DETAILS] {
            fabric.facts = facts;
            let score = score(&fabric, 12, 1);
            assert_eq!(score.false_alarms, [""; 0], "{name}");
            // The first or last switch of a row may leave no trace but in the counters.
            let sure = score.found.iter().filter(|(fault, _)| **fault != Fault::AbsentSwitch);
            assert!(
                sure.clone().count() >= 2 && sure.into_iter().all(|(_, it)| it.0 == it.1),
                "{name}: {:#?}",
                score.misses
            );
            assert!(score.percent() >= 85.0, "{name}: {:#?}", score.misses);
        }
    }
}

#[test]
#[ignore = "bench/verdict runs it on the fabrics that it is given"]
fn saved_fabrics() {
    let number = |name: &str| env::var(name).unwrap().parse::<usize>().unwrap();
    let mut has_held = true;
    for path in env::split_paths(&env::var_os("VERDICT_FABRICS").unwrap()) {
        let fabric = load_fabric(&path, &|_| ()).unwrap();
        let score = score(&fabric, number("VERDICT_TRIALS"), number("VERDICT_SEED") as u64);
        println!(
            "{}: {:.1}% found, {} false alarms",
            path.display(),
            score.percent(),
            score.false_alarms.len()
        );
        for (fault, (found, planted)) in &score.found {
            println!("  {fault:?}: {found} of {planted}");
        }
        score.misses.iter().for_each(|trial| println!("  missed: {trial}"));
        score.false_alarms.iter().for_each(|alarm| println!("  false alarm: {alarm}"));
        has_held &= score.percent() >= 99.0 && score.false_alarms.is_empty();
    }
    assert!(has_held, "the target is 99% with no false alarm");
}
