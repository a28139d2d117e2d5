//! Links that run below their rate, or whose ends disagree.

use std::collections::BTreeMap;

use super::finding::{Draft, Findings, Skipped};
use super::planes::{self, by_cable};
use super::sets::{commonest, group};
use super::{Check, Inputs, Severity};
use crate::model::{EnabledRates, Facts, Planes, PortId, Topology};
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::{Rate, Width};

type Link = (PortId, PortId);

pub fn degraded(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::ACTIVE_RATES, "the saved fabric does not give the links' rates")?;
    let topology = inputs.topology();
    let rates = topology.external_links().filter_map(|it| Some((it, topology.link_rate(it.0)?)));
    let rates: Vec<_> = rates.collect();
    let odd_ones = odd_ones_out(inputs, &rates);
    let planes = Planes::of(topology);
    // What is expected of a cable, its planes share.
    let is_unexpected = |link: Link, rate: Rate, expected: Rate| {
        let links = || planes.cable(link.0).map_or(1, |it| it.links.len() + it.lacking.len());
        rate.speed < expected.speed
            || rate.width < expected.width
                && usize::from(rate.width.lanes()) * links() < expected.width.lanes().into()
    };
    let mut faults = Vec::new();
    for (link, rate) in rates {
        let enabled = best_enabled(topology, link).filter(|&best| is_below(rate, best));
        let expected = inputs.expected_rate.filter(|&expected| is_unexpected(link, rate, expected));
        let mut reasons = Vec::new();
        reasons.extend(enabled.map(|best| format!("both ends have {best} enabled")));
        reasons.extend(expected.map(|expected| format!("{expected} is expected")));
        if let Some((usual, count)) = odd_ones.get(&link) {
            reasons.push(format!("{count} other links between the same two models run at {usual}"));
        }
        if !reasons.is_empty() && !inputs.is_blamed(found, &[Check::Changed], link.0) {
            faults.push((link.0, (rate.to_string(), reasons, enabled.is_some())));
        }
    }
    for (links, (rate, mut reasons, could_be_faster)) in by_cable(inputs, faults) {
        let advice = if could_be_faster {
            let reset = inputs.ibportstate(links.port, "reset");
            format!("Retrain it with {reset}. If it stays so, reseat or replace the cable.")
        } else {
            let query = inputs.ibportstate(links.port, "query");
            format!("{query} shows what each end allows. If they allow more, suspect the cable.")
        };
        found.add(Draft {
            severity: Severity::Warning,
            subject: links.subject,
            message: format!("{} runs at {rate}, but {}", links.name, reasons.remove(0)),
            ports: links.ends,
            evidence: reasons,
            advice,
        });
    }
    let losses = planes::losses(inputs).into_iter().map(|loss| loss.draft);
    let mut losses: Vec<_> = losses.collect();
    losses.retain(|loss| {
        !loss.ports.iter().all(|it| found.blames(&[Check::Changed], it.node_guid, it.port))
    });
    found.extend(losses);
    found.extend(planes::crossings(inputs, &planes));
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
    let mut faults = Vec::new();
    for (a, b) in inputs.topology().links() {
        let Some((here, there)) = active(a).zip(active(b)) else { continue };
        let differences = SETTINGS.iter().filter_map(|(name, value)| {
            let (here, there) = value(here).zip(value(there))?;
            (here != there).then_some(*name)
        });
        let names: Vec<_> = differences.collect();
        faults.extend((!names.is_empty()).then_some((a, names)));
    }
    for (links, names) in by_cable(inputs, faults) {
        let settings = SETTINGS.iter().filter(|(name, _)| names.contains(name));
        let evidence = settings.filter_map(|(name, value)| {
            let (a, b) = (links.port, inputs.topology().peer(links.port)?);
            let (here, there) = (value(active(a)?)?, value(active(b)?)?);
            let (a, b) = (inputs.place(a), inputs.place(b));
            Some(format!("{name} is {here} at {a}, and {there} at {b}"))
        });
        let reset = inputs.ibportstate(links.port, "reset");
        found.add(Draft {
            severity: Severity::Warning,
            message: format!("The ends of {} disagree on {}", links.name, names.join(" and ")),
            evidence: evidence.collect(),
            subject: links.subject,
            ports: links.ends,
            advice: format!("Have the subnet manager set the link up again: {reset}."),
        });
    }
    Ok(())
}
