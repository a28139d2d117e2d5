//! The ports being sampled: finding them, and keeping their totals.

use std::fmt;
use std::iter::zip;
use std::time::Duration;

use futures_util::future::try_join_all;

use crate::cli::{Arguments, Connection, Context, Failure, Needs, ResultExt, Target, Ticker};
use crate::collect::sampler::NodeSampler;
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Movement, PortId, Topology, Unread, label};
use crate::wire::smp::NodeInfo;
use crate::wire::{DirectedPath, Guid, PortNumber, Route};

/// The ports that the command line names.
pub struct Choice {
    targets: Vec<(Target, Option<PortNumber>)>,
    peer: bool,
}

impl Choice {
    pub fn parse(args: &Arguments, words: &[String], peer: bool) -> Result<Self, Failure> {
        let parse = |word: &String| {
            // A description may hold a slash too, as in MF0;leaf1:MQM8700/U1.
            let is_port = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
            match word.rsplit_once('/').filter(|(_, port)| is_port(port)) {
                Some((address, port)) => Ok((args.target(address)?, Some(args.port_number(port)?))),
                None => Ok((args.target(word)?, None)),
            }
        };
        Ok(Self { targets: words.iter().map(parse).collect::<Result<_, Failure>>()?, peer })
    }

    fn find(&self, connection: &Connection, fabric: &Fabric) -> Result<Vec<NodeSampler>, Failure> {
        if self.targets.is_empty() && self.peer {
            return Ok(vec![fabric.block_on(local_peer(fabric))?]);
        } else if self.targets.is_empty() {
            return Ok(vec![fabric.block_on(NodeSampler::local(fabric))?]);
        }
        let found =
            self.targets.iter().map(|(target, port)| sampler(connection, fabric, target, *port));
        let samplers = fabric.block_on(try_join_all(found))?;
        if !self.peer {
            return Ok(samplers);
        }
        let topology = connection.survey(fabric, &connection.scope())?;
        let ends = samplers.iter().map(|sampler| far_ends(&topology, sampler));
        let ends = ends.collect::<Result<Vec<_>, _>>()?.concat();
        let peers =
            ends.into_iter().map(|(route, port)| NodeSampler::at(fabric, route.into(), Some(port)));
        Ok(fabric.block_on(try_join_all(peers))?)
    }
}

async fn sampler(
    connection: &Connection,
    fabric: &Fabric,
    target: &Target,
    port: Option<PortNumber>,
) -> Result<NodeSampler, Failure> {
    let (address, _) = connection.resolve_port(fabric, Some(target.clone()), port).await?;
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
pub struct Label {
    pub node_guid: Option<Guid>,
    pub port_guid: Guid,
    pub name: Option<String>,
    pub port: PortNumber,
    /// Whether it stands in for the port at its cable's other end.
    #[serde(rename = "peer")]
    pub is_peer: bool,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = label(self.name.as_deref(), self.port_guid);
        let side = if self.is_peer { "peer of " } else { "" };
        f.pad(&format!("{side}{name}/{}", self.port))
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
    pub labels: Vec<Label>,
    pub totals: Vec<Total>,
}

impl<'a> Ports<'a> {
    pub fn open(ctx: &'a Context, choice: &Choice, interval: Duration) -> Result<Self, Failure> {
        let needs =
            if choice.targets.is_empty() && !choice.peer { Needs::GmpsOnly } else { Needs::Smps };
        let samplers = choice.find(&ctx.connection, &ctx.connection.fabric(needs)?)?;
        let mut labels = Vec::new();
        for sampler in &samplers {
            let (node_guid, port_guid) = (sampler.node_guid(), sampler.port_guid());
            let mapped = ctx.args.names().get(node_guid.unwrap_or(port_guid)).map(String::from);
            let name = mapped.or_else(|| Some(sampler.node.description?.text().into_owned()));
            let is_peer = choice.peer;
            let of_port = |&port| Label { node_guid, port_guid, name: name.clone(), port, is_peer };
            labels.extend(sampler.ports.iter().map(of_port));
        }
        let totals = vec![Total::default(); labels.len()];
        Ok(Self { ticker: ctx.connection.ticker(needs, interval)?, samplers, labels, totals })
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
                vec![Err(Unread::new(failure.kind(), failure.message())); self.labels.len()]
            }
        };
        let mut samples = Vec::new();
        for ((movement, label), total) in zip(movements, &self.labels).zip(&mut self.totals) {
            let sample = match movement {
                Ok(own) if label.is_peer => Sample { movement: Some(own.mirrored()), gap: None },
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
