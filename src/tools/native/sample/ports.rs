//! The ports being sampled: finding them, and keeping their totals.

use std::fmt;
use std::time::Duration;

use futures_util::future::join_all;

use crate::cli::{Context, Failure, Needs, ResultExt, Target, Ticker};
use crate::collect::sampler::{Probe, Unread};
use crate::error::{Classified, ErrorKind};
use crate::fabric::Fabric;
use crate::model::{Movement, Topology};
use crate::text::sanitize;
use crate::wire::smp::NodeInfo;
use crate::wire::{DirectedPath, Guid, PortNumber, Route};

/// The ports that the command line names.
pub struct Choice {
    targets: Vec<(Target, Option<PortNumber>)>,
    peer: bool,
}

impl Choice {
    pub fn parse(ctx: &Context, words: &[String], peer: bool) -> Result<Self, Failure> {
        let parse = |word: &String| {
            // A description may hold a slash too, as in MF0;leaf1:MQM8700/U1.
            let is_port = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
            match word.rsplit_once('/').filter(|(_, port)| is_port(port)) {
                Some((address, port)) => {
                    Ok((ctx.args.target(address)?, Some(ctx.args.port_number(port)?)))
                }
                None => Ok((ctx.args.target(word)?, None)),
            }
        };
        Ok(Self { targets: words.iter().map(parse).collect::<Result<_, Failure>>()?, peer })
    }

    fn find(&self, ctx: &Context, fabric: &Fabric) -> Result<Vec<Probe>, Failure> {
        if self.targets.is_empty() {
            let probe = match self.peer {
                true => fabric.block_on(local_peer(fabric))?,
                false => fabric.block_on(Probe::local(fabric))?,
            };
            return Ok(vec![probe]);
        }
        let found = self.targets.iter().map(|(target, port)| probe(ctx, fabric, target, *port));
        let probes = fabric.block_on(join_all(found)).into_iter().collect::<Result<Vec<_>, _>>()?;
        if !self.peer {
            return Ok(probes);
        }
        let topology = ctx.connection.survey(fabric, &ctx.connection.scope())?;
        let ends = probes.iter().map(|probe| far_ends(&topology, probe));
        let ends = ends.collect::<Result<Vec<_>, _>>()?.concat();
        let peers =
            ends.into_iter().map(|(route, port)| Probe::at(fabric, route.into(), Some(port)));
        fabric.block_on(join_all(peers)).into_iter().map(|found| Ok(found?.0)).collect()
    }
}

async fn probe(
    ctx: &Context,
    fabric: &Fabric,
    target: &Target,
    port: Option<PortNumber>,
) -> Result<Probe, Failure> {
    let (address, _) = ctx.connection.resolve_port(fabric, Some(target.clone()), port).await?;
    let (probe, info) = Probe::at(fabric, address, port).await?;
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
        _ => Ok(probe),
    }
}

/// One hop away, so that the jobs of a whole cluster can each do this without a discovery.
async fn local_peer(fabric: &Fabric) -> Result<Probe, Failure> {
    let number = fabric.local_port()?.number;
    if number == PortNumber::MANAGEMENT {
        return Err(Failure::invalid("a switch's own port has no peer: name a target"));
    }
    let path = DirectedPath::from_bytes(&[0, number.0]).map_err(Failure::invalid)?;
    let peer: NodeInfo = fabric.get(path.into(), 0).await.context("the local port's peer")?;
    Ok(Probe::at(fabric, path.into(), Some(peer.local_port())).await?.0)
}

/// The way to the other end of each cable in a probe's ports.
fn far_ends(topology: &Topology, probe: &Probe) -> Result<Vec<(Route, PortNumber)>, Failure> {
    let node = probe.node_guid().and_then(|guid| topology.by_guid(guid));
    let peers = probe.ports.iter().filter_map(|&number| topology.peer(node?.port(number)));
    let ends: Vec<_> =
        peers.filter_map(|peer| Some((Route::Lid(topology.lid(peer)?), peer.number))).collect();
    if ends.is_empty() {
        let message = format!("no peer with a LID is cabled to that port of {}", probe.port_guid());
        return Err(Failure::new(ErrorKind::NoPeer, message));
    }
    Ok(ends)
}

/// The port that is read.
#[derive(Clone, Debug)]
pub struct Label {
    pub node_guid: Option<Guid>,
    pub port_guid: Guid,
    pub name: Option<String>,
    pub port: PortNumber,
    /// Whether it stands in for the port at its cable's other end.
    pub is_peer: bool,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().map(sanitize).filter(|name| !name.trim().is_empty());
        let name = name.unwrap_or_else(|| self.port_guid.to_string().into());
        let side = if self.is_peer { "peer of " } else { "" };
        f.pad(&format!("{side}{}/{}", name.trim(), self.port))
    }
}

/// Why a reading is missing.
#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: ErrorKind,
    pub message: String,
}

impl Gap {
    fn first_reading() -> Self {
        Self { kind: ErrorKind::NoBaseline, message: "the reading at the start is missing".into() }
    }
}

impl From<Unread> for Gap {
    fn from(unread: Unread) -> Self {
        Self { kind: unread.kind(), message: unread.to_string() }
    }
}

/// What a port moved in some time. With a gap too, the movement covers only part of that time.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub movement: Option<Movement>,
    pub gap: Option<Gap>,
}

#[derive(Clone, Default)]
pub struct Total {
    pub step: Step,
    /// Whether the very first reading failed. Any other gap is closed by the reading after it.
    began_late: Option<bool>,
}

impl Total {
    fn add(&mut self, next: &Step) {
        if let Some(more) = &next.movement {
            self.step.movement.get_or_insert_default().extend(more);
        }
        let has_failed = next.gap.as_ref().is_some_and(|gap| gap.kind != ErrorKind::NoBaseline);
        let began_late = *self.began_late.get_or_insert(has_failed);
        self.step.gap = next.gap.clone().or_else(|| began_late.then(Gap::first_reading));
    }
}

pub struct Ports<'a> {
    ticker: Ticker<'a>,
    probes: Vec<Probe>,
    /// One for each port of each probe, as are the totals.
    pub labels: Vec<Label>,
    pub totals: Vec<Total>,
}

impl<'a> Ports<'a> {
    pub fn open(ctx: &'a Context, choice: &Choice, interval: Duration) -> Result<Self, Failure> {
        let needs =
            if choice.targets.is_empty() && !choice.peer { Needs::GmpsOnly } else { Needs::Smps };
        let probes = choice.find(ctx, &ctx.connection.fabric(needs)?)?;
        let mut labels = Vec::new();
        for probe in &probes {
            let (node_guid, port_guid) = (probe.node_guid(), probe.port_guid());
            let mapped = ctx.args.names().get(node_guid.unwrap_or(port_guid)).map(String::from);
            let name = mapped.or_else(|| Some(probe.description?.text().into_owned()));
            let is_peer = choice.peer;
            let label = |&port| Label { node_guid, port_guid, name: name.clone(), port, is_peer };
            labels.extend(probe.ports.iter().map(label));
        }
        let totals = vec![Total::default(); labels.len()];
        Ok(Self { ticker: ctx.connection.ticker(needs, interval)?, probes, labels, totals })
    }

    /// Reads every port at the next tick, unless the time for that is over first.
    pub fn advance(&mut self, is_over: impl FnMut() -> bool) -> Option<Vec<Step>> {
        let probes = &mut self.probes;
        let read = async |fabric: &Fabric| {
            Ok(join_all(probes.iter_mut().map(|probe| probe.read(fabric))).await)
        };
        let answers: Vec<Result<_, Gap>> = match self.ticker.tick(is_over, read)? {
            Ok(answers) => (self.probes.iter_mut().zip(answers))
                .flat_map(|(probe, answers)| probe.advance(answers))
                .map(|answer| answer?.ok_or_else(Gap::first_reading))
                .collect(),
            Err(failure) => {
                let gap = Gap { kind: failure.kind(), message: failure.message() };
                vec![Err(gap); self.labels.len()]
            }
        };
        let step = |((answer, label), total): ((Result<Movement, _>, &Label), &mut Total)| {
            let answer = answer.map(|own| if label.is_peer { own.mirrored() } else { own });
            let step = Step { gap: answer.as_ref().err().cloned(), movement: answer.ok() };
            total.add(&step);
            step
        };
        Some(answers.into_iter().zip(&self.labels).zip(&mut self.totals).map(step).collect())
    }

    /// Reads every port at once.
    pub fn advance_now(&mut self) {
        self.ticker.hurry();
        self.advance(|| false);
    }
}
