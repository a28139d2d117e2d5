//! Links that run below their rate, or whose ends disagree.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Draft, Findings, Skipped};
use super::inputs::link_rate;
use super::sets::{commonest, group};
use super::{Check, Inputs, Severity};
use crate::model::{Facts, PortId, Topology};
use crate::wire::smp::{MlnxExtPortInfo, PortInfo, PortState};
use crate::wire::{Rate, Speed, Width};

type Link = (PortId, PortId);

pub fn degraded(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::ACTIVE_RATES, "the saved fabric does not give the links' rates")?;
    let topology = inputs.topology();
    let cables = topology.links().filter(|&link| !topology.is_internal(link));
    let rates: Vec<_> =
        cables.filter_map(|link| Some((link, link_rate(topology, link)?))).collect();
    let odd_ones = odd_ones_out(inputs, &rates);
    for (link, rate) in rates {
        let enabled = best_enabled(topology, link).filter(|&best| is_below(rate, best));
        let expected = inputs.expected_rate.filter(|&expected| is_below(rate, expected));
        let mut reasons = [
            enabled.map(|best| format!("both ends have {best} enabled")),
            expected.map(|expected| format!("{expected} is expected")),
            odd_ones.get(&link).map(|(usual, count)| {
                format!("{count} other links between the same two models run at {usual}")
            }),
        ]
        .into_iter()
        .flatten();
        let Some(reason) = reasons.next() else { continue };
        if inputs.is_blamed(found, &[Check::Changed], link.0) {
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
            message: format!("{cable} runs at {rate}, but {reason}"),
            ports: cable.ends,
            evidence: reasons.collect(),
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
    let ((widths, speeds), (peer_widths, peer_speeds)) =
        (enabled(topology, a)?, enabled(topology, b)?);
    Some(Rate {
        width: Width::in_mask(widths & peer_widths).max()?,
        speed: *speeds.intersection(&peer_speeds).max()?,
    })
}

/// A port's mask of widths, and its speeds.
fn enabled(topology: &Topology, id: PortId) -> Option<(u8, BTreeSet<Speed>)> {
    let port = topology.port(id)?;
    let (info, capabilities) = (port.info?, topology[id.node].capabilities(id.number));
    let basic = info.speed_enabled() & info.speed_supported();
    let basic =
        Speed::BASIC.into_iter().filter(|(bit, _)| basic & bit != 0).map(|(_, speed)| speed);
    let mut extended = info.extended_speeds_enabled(capabilities);
    extended.0 &= info.extended_speeds_supported(capabilities).0;
    let fdr10 = port.vendor.iter().filter_map(|vendor| {
        let mask = vendor.speed_enabled() & vendor.speed_supported();
        (mask & MlnxExtPortInfo::FDR10 != 0).then_some(Speed::Fdr10)
    });
    let speeds = basic.chain(extended.iter()).chain(fdr10).collect();
    Some((info.width_enabled() & info.width_supported(), speeds))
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
