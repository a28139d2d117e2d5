//! The ports being sampled: finding them, and keeping their totals.

use std::fmt;
use std::iter::zip;
use std::time::Duration;

use futures_util::future::try_join_all;

use crate::cli::{Arguments, Context, Failure, Needs, PortName, ResultExt, Target, Ticker};
use crate::collect::sampler::NodeSampler;
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Directory, FrontPanel, Movement, PortId, PortLabel, Topology, Unread, label};
use crate::wire::smp::NodeInfo;
use crate::wire::{DirectedPath, Guid, PortNumber, Route};

/// The ports that the command line names.
pub struct Choice {
    /// The ways to read each word, the longest name first.
    targets: Vec<Vec<Reading>>,
    peer: bool,
}

struct Reading {
    address: String,
    target: Target,
    port: Option<PortName>,
}

impl Choice {
    pub fn parse(args: &Arguments, words: &[String], peer: bool) -> Result<Self, Failure> {
        let read = |address: &str, port: Option<&str>| -> Result<Reading, Failure> {
            let target = args.target(address)?;
            let port = port.map(|port| args.port_name(port)).transpose()?;
            Ok(Reading { address: address.to_owned(), target, port })
        };
        let parse = |word: &String| {
            let splits: Vec<_> = PortName::splits(word).collect();
            let Some((&(address, port), longer)) = splits.split_last() else {
                return Ok(vec![read(word, None)?]);
            };
            let shortest = read(address, Some(port))?;
            let longer = longer.iter().filter(|_| shortest.target.is_name());
            let mut readings: Vec<_> =
                longer.flat_map(|&(address, port)| read(address, Some(port))).collect();
            readings.push(shortest);
            Ok(readings)
        };
        Ok(Self { targets: words.iter().map(parse).collect::<Result<_, Failure>>()?, peer })
    }

    fn find(&self, ctx: &Context, fabric: &Fabric) -> Result<Vec<NodeSampler>, Failure> {
        if self.targets.is_empty() && self.peer {
            return Ok(vec![fabric.block_on(local_peer(fabric))?]);
        } else if self.targets.is_empty() {
            return Ok(vec![fabric.block_on(NodeSampler::local(fabric))?]);
        }
        let found = self.targets.iter().map(|readings| sampler(ctx, fabric, readings));
        let samplers = fabric.block_on(try_join_all(found))?;
        if !self.peer {
            return Ok(samplers);
        }
        let topology = ctx.connection.survey(fabric, &ctx.connection.scope())?;
        let ends = samplers.iter().map(|sampler| far_ends(&topology, sampler));
        let ends = ends.collect::<Result<Vec<_>, _>>()?.concat();
        let peers =
            ends.into_iter().map(|(route, port)| NodeSampler::at(fabric, route.into(), Some(port)));
        Ok(fabric.block_on(try_join_all(peers))?)
    }
}

/// The first that names a node, or else the last.
async fn choose<'a>(
    ctx: &Context,
    fabric: &Fabric,
    readings: &'a [Reading],
) -> Result<&'a Reading, Failure> {
    let last = readings.len() - 1;
    for reading in &readings[..last] {
        let directory = Directory::new(ctx.connection.surveyed(fabric).await?, ctx.args.names());
        if directory.first_named(&reading.address).is_some() {
            return Ok(reading);
        }
    }
    Ok(&readings[last])
}

async fn sampler(
    ctx: &Context,
    fabric: &Fabric,
    readings: &[Reading],
) -> Result<NodeSampler, Failure> {
    let Reading { address: name, target, port: given } = choose(ctx, fabric, readings).await?;
    let mut port = given.as_ref().and_then(PortName::number);
    let (address, _) = ctx
        .connection
        .resolve_port(fabric, Some(target.clone()), port.map(PortName::Number))
        .await?;
    if let Some(label @ PortName::Label(_)) = given {
        // A sampler reaches its node even where no SMP is answered by LID.
        let node = NodeSampler::at(fabric, address, None).await?.node;
        let recorded = fabric.recorded_labels();
        let panel = FrontPanel::new(&node.info, node.description.as_ref(), &recorded);
        port = Some(ctx.connection.port_on(&panel, format_args!("{name:?}"), label)?);
    }
    let sampler = NodeSampler::at(fabric, address, port).await?;
    let info = sampler.node.info;
    match port {
        Some(port) if port.0 > info.port_count() => Err(Failure::invalid(format!(
            "there is no port {port} at {address}: the node has {}",
            info.port_count()
        ))),
        Some(port) if !info.is_switch() && port != info.local_port() => {
            Err(Failure::invalid(format!(
                "{address} is the adapter's port {}: give port {port}'s own address",
                info.local_port()
            )))
        }
        _ => Ok(sampler),
    }
}

/// One hop away, so that the jobs of a whole cluster can each do this without a discovery.
async fn local_peer(fabric: &Fabric) -> Result<NodeSampler, Failure> {
    let number = fabric.local_port()?.number;
    if number == PortNumber::MANAGEMENT {
        return Err(Failure::invalid("a switch's own port has no peer: name a target"));
    }
    let path = DirectedPath::from_bytes(&[0, number.0]).map_err(Failure::invalid)?;
    let peer: NodeInfo = fabric.get(path.into(), 0).await.context("the local port's peer")?;
    Ok(NodeSampler::at(fabric, path.into(), Some(peer.local_port())).await?)
}

/// The way to the other end of each cable in a sampler's ports.
fn far_ends(
    topology: &Topology,
    sampler: &NodeSampler,
) -> Result<Vec<(Route, PortNumber)>, Failure> {
    let node = sampler.node_guid().and_then(|guid| topology.by_guid(guid));
    let peers = sampler.ports.iter().filter_map(|&number| topology.peer(node?.port(number)));
    let with_lid = peers.filter(|&peer| topology.lid(peer).is_some());
    let way = |peer: PortId| (topology.directed_route(topology.end_port(peer)), peer.number);
    let ends: Vec<_> = with_lid.map(way).collect();
    if ends.is_empty() {
        let message =
            format!("no peer with a LID is cabled to that port of {}", sampler.port_guid());
        return Err(Failure::new(ErrorKind::NoPeer, message));
    }
    Ok(ends)
}

/// The port that is read.
#[derive(Clone, Debug, serde::Serialize)]
pub struct SampledPort {
    pub node_guid: Option<Guid>,
    pub port_guid: Guid,
    pub name: Option<String>,
    pub port: PortNumber,
    /// A record has it last, where a new column goes.
    #[serde(skip)]
    pub label: Option<PortLabel>,
    /// Whether it stands in for the port at its cable's other end.
    #[serde(rename = "peer")]
    pub is_peer: bool,
}

impl fmt::Display for SampledPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = label(self.name.as_deref(), self.port_guid);
        let side = if self.is_peer { "peer of " } else { "" };
        f.pad(&format!("{side}{name}/{}", PortLabel::after(self.port, self.label.as_ref())))
    }
}

/// What a port moved in some time. With a gap too, the movement covers only part of that time.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub movement: Option<Movement>,
    pub gap: Option<Unread>,
}

#[derive(Clone, Default)]
pub struct Total {
    pub sample: Sample,
    /// Whether the very first reading failed. Any other gap is closed by the reading after it.
    began_late: Option<bool>,
}

impl Total {
    fn add(&mut self, next: &Sample) {
        if let Some(more) = &next.movement {
            self.sample.movement.get_or_insert_default().extend(more);
        }
        let has_failed = next.gap.as_ref().is_some_and(|gap| gap.kind != ErrorKind::NoBaseline);
        let began_late = *self.began_late.get_or_insert(has_failed);
        self.sample.gap = next.gap.clone().or_else(|| began_late.then(Unread::no_baseline));
    }
}

pub struct Ports<'a> {
    ticker: Ticker<'a>,
    samplers: Vec<NodeSampler>,
    /// One for each port of each sampler, as are the totals.
    pub sampled: Vec<SampledPort>,
    pub totals: Vec<Total>,
}

impl<'a> Ports<'a> {
    pub fn open(ctx: &'a Context, choice: &Choice, interval: Duration) -> Result<Self, Failure> {
        let needs =
            if choice.targets.is_empty() && !choice.peer { Needs::GmpsOnly } else { Needs::Smps };
        let fabric = ctx.connection.fabric(needs)?;
        let samplers = choice.find(ctx, &fabric)?;
        let recorded = fabric.recorded_labels();
        let mut sampled = Vec::new();
        for sampler in &samplers {
            let (node_guid, port_guid) = (sampler.node_guid(), sampler.port_guid());
            let mapped = ctx.args.names().get(node_guid.unwrap_or(port_guid)).map(String::from);
            let name = mapped.or_else(|| Some(sampler.node.description?.text().into_owned()));
            let is_peer = choice.peer;
            let node = &sampler.node;
            let panel = FrontPanel::new(&node.info, node.description.as_ref(), &recorded);
            let of_port = |&port| {
                let (name, label) = (name.clone(), panel.label(port));
                SampledPort { node_guid, port_guid, name, port, label, is_peer }
            };
            sampled.extend(sampler.ports.iter().map(of_port));
        }
        let totals = vec![Total::default(); sampled.len()];
        Ok(Self { ticker: ctx.connection.ticker(needs, interval)?, samplers, sampled, totals })
    }

    /// Reads every port at the next tick, unless the time for that is over first.
    pub fn advance(&mut self, is_over: impl FnMut() -> bool) -> Option<Vec<Sample>> {
        let samplers = &mut self.samplers;
        let read = async |fabric: &Fabric| {
            try_join_all(samplers.iter_mut().map(|sampler| sampler.read(fabric))).await
        };
        let movements = match self.ticker.tick(is_over, read)? {
            Ok(all) => zip(samplers, &all).flat_map(|(sampler, it)| sampler.advance(it)).collect(),
            Err(failure) => {
                vec![Err(Unread::new(failure.kind(), failure.message())); self.sampled.len()]
            }
        };
        let mut samples = Vec::new();
        for ((movement, port), total) in zip(movements, &self.sampled).zip(&mut self.totals) {
            let sample = match movement {
                Ok(own) if port.is_peer => Sample { movement: Some(own.mirrored()), gap: None },
                Ok(own) => Sample { movement: Some(own), gap: None },
                Err(unread) => Sample { movement: None, gap: Some(unread) },
            };
            total.add(&sample);
            samples.push(sample);
        }
        Some(samples)
    }

    /// Reads every port at once.
    pub fn advance_now(&mut self) {
        self.ticker.hurry();
        self.advance(|| false);
    }
}
