//! Links that run below their rate, or whose ends disagree.

use std::collections::BTreeMap;

use super::finding::{Draft, Findings, Skipped};
use super::sets::{commonest, group};
use super::{Check, Inputs, Severity};
use crate::model::{EnabledRates, Facts, PortId, Topology};
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::{Rate, Width};

type Link = (PortId, PortId);

pub fn degraded(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::ACTIVE_RATES, "the saved fabric does not give the links' rates")?;
    let topology = inputs.topology();
    let rates = topology.external_links().filter_map(|it| Some((it, topology.link_rate(it.0)?)));
    let rates: Vec<_> = rates.collect();
    let odd_ones = odd_ones_out(inputs, &rates);
    for (link, rate) in rates {
        let enabled = best_enabled(topology, link).filter(|&best| is_below(rate, best));
        let expected = inputs.expected_rate.filter(|&expected| is_below(rate, expected));
        let mut reasons = Vec::new();
        reasons.extend(enabled.map(|best| format!("both ends have {best} enabled")));
        reasons.extend(expected.map(|expected| format!("{expected} is expected")));
        if let Some((usual, count)) = odd_ones.get(&link) {
            reasons.push(format!("{count} other links between the same two models run at {usual}"));
        }
        if reasons.is_empty() || inputs.is_blamed(found, &[Check::Changed], link.0) {
            continue;
        }
        let cable = inputs.cable(link.0);
        let advice = if enabled.is_some() {
            let reset = inputs.ibportstate(link.0, "reset");
            format!("Retrain it with {reset}. If it stays so, reseat or replace the cable.")
        } else {
            let query = inputs.ibportstate(link.0, "query");
            format!("{query} shows what each end allows. If they allow more, suspect the cable.")
        };
        found.add(Draft {
            severity: Severity::Warning,
            subject: cable.key(),
            message: format!("{cable} runs at {rate}, but {}", reasons.remove(0)),
            ports: cable.ends,
            evidence: reasons,
            advice,
        });
    }
    Ok(())
}

fn is_below(rate: Rate, wanted: Rate) -> bool {
    rate.width < wanted.width || rate.speed < wanted.speed
}

/// The greatest width and speed that both ends support and have enabled.
fn best_enabled(topology: &Topology, (a, b): Link) -> Option<Rate> {
    let enabled = |end: PortId| {
        let (port, capabilities) =
            (topology.port(end)?, topology[end.node].capabilities(end.number));
        Some(EnabledRates::new(&port.info?, capabilities, port.vendor.as_deref()))
    };
    enabled(a)?.best_with(&enabled(b)?)
}

/// The links that are among few below the usual rate between their two models, each with that
/// rate and the number of links that have it.
fn odd_ones_out(inputs: &Inputs, rates: &[(Link, Rate)]) -> BTreeMap<Link, (Rate, usize)> {
    let mut odd_ones = BTreeMap::new();
    if !inputs.snapshot.facts.contains(Facts::MODELS) {
        return odd_ones;
    }
    let model = |end: PortId| {
        let info = &inputs.topology()[end.node].info;
        (info.node_type(), info.vendor_id(), info.device_id())
    };
    // A split port runs at 2x by design, so it compares only with other such ports.
    let kind = |(a, b): Link, rate: Rate| {
        (model(a).min(model(b)), model(a).max(model(b)), rate.width == Width::X2)
    };
    for alike in group(rates.iter().map(|&(link, rate)| (kind(link, rate), (link, rate)))).values()
    {
        let by_rate = alike.iter().map(|(_, rate)| (rate.speed, rate.width));
        let Some(((speed, width), count)) = commonest(by_rate) else { continue };
        let usual = Rate { width, speed };
        let slower = alike.iter().filter(|(_, rate)| {
            rate.signalling_bits_per_second() < usual.signalling_bits_per_second()
        });
        for same in group(slower.map(|(link, rate)| ((rate.speed, rate.width), *link))).values() {
            if same.len() * 3 <= count && same.len() <= (alike.len() / 10).max(2) {
                odd_ones.extend(same.iter().map(|&link| (link, (usual, count))));
            }
        }
    }
    odd_ones
}

pub fn mismatched(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::DETAILS, "the saved fabric does not give MTUs or virtual lanes")?;
    type Setting = (&'static str, fn(&PortInfo) -> Option<u16>);
    const SETTINGS: [Setting; 2] = [
        ("the MTU", |info| info.neighbor_mtu_bytes().bytes()),
        ("the number of virtual lanes", |info| info.operational_vls().count().map(u16::from)),
    ];
    // The subnet manager sets both as it brings a link up, so only then must they agree.
    let active = |end| inputs.info(end).filter(|info| info.state() == PortState::Active);
    for (a, b) in inputs.topology().links() {
        let Some((here, there)) = active(a).zip(active(b)) else { continue };
        let differences = SETTINGS.iter().filter_map(|(name, value)| {
            let (here, there) = value(here).zip(value(there)).filter(|(a, b)| a != b)?;
            let (a, b) = (inputs.place(a), inputs.place(b));
            Some((*name, format!("{name} is {here} at {a}, and {there} at {b}")))
        });
        let (names, evidence): (Vec<_>, Vec<_>) = differences.unzip();
        if !names.is_empty() {
            let (cable, reset) = (inputs.cable(a), inputs.ibportstate(a, "reset"));
            found.add(Draft {
                severity: Severity::Warning,
                subject: cable.key(),
                message: format!("The ends of {cable} disagree on {}", names.join(" and ")),
                ports: cable.ends,
                evidence,
                advice: format!("Have the subnet manager set the link up again: {reset}."),
            });
        }
    }
    Ok(())
}
