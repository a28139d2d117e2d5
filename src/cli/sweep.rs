//! Discovery as commands use it: with a progress bar, and a summary of what it could not learn.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

use super::{Context, Failure, ResultExt};
use crate::collect::counters::CounterSweep;
use crate::collect::{self, Progress, Scope};
use crate::fabric::Fabric;
use crate::formats::{FileError, cache, read_bytes};
use crate::model::{Gap, Missing, NameMap, Node, Parts, Snapshot, Topology};
use crate::wire::Route;

/// A sweep that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);

impl Context {
    /// The whole fabric. Its gaps are summed up on standard error, and added to the JSON.
    pub fn discover(&self, fabric: &Fabric) -> Result<Topology, Failure> {
        let topology = self.survey(fabric, &self.scope())?;
        self.report_gaps(&topology)?;
        Ok(topology)
    }

    /// A partial scan, as the legacy tools make one. It is empty if `start` does not answer.
    pub fn discover_around(
        &self,
        fabric: &Fabric,
        start: Route,
        hop_limit: NonZeroU32,
    ) -> Result<Topology, Failure> {
        let local_lid = fabric.local_port()?.lid;
        let scope = Scope { start, hop_limit: Some(hop_limit), local_lid, ..self.scope() };
        let mut topology = match self.survey(fabric, &scope) {
            Err(failure) if fabric.breakdown().is_none() => {
                self.warn(failure.message());
                Topology::default()
            }
            result => result?,
        };
        self.report_gaps(&topology)?;
        if !self.is_json() {
            self.recable_as_legacy(&mut topology, &scope);
        }
        Ok(topology)
    }

    fn recable_as_legacy(&self, topology: &mut Topology, scope: &Scope) {
        let Some(start) = topology.origin else { return };
        let truth = topology.peer(start);
        collect::recable_as_legacy(topology, scope);
        if let Some(peer) = truth.filter(|&peer| topology.peer(start) != Some(peer)) {
            let label = |node| self.names().label(&topology[node]);
            self.warn(format_args!(
                "{} is really cabled to port {} of {}; a scan that starts at an adapter shows that \
                 link wrongly, as rdma-core does, except with --json",
                label(start.node),
                peer.number,
                label(peer.node),
            ));
        }
    }

    /// The whole fabric, as the configuration would have it read.
    pub fn scope(&self) -> Scope {
        Scope { vendor_port_info: self.common.vendor_port_info, ..Scope::default() }
    }

    /// Discovery with its progress bar alone, for a command that presents the gaps itself.
    pub fn survey(&self, fabric: &Fabric, scope: &Scope) -> Result<Topology, Failure> {
        let progress = self.progress_bar("Discovering");
        fabric
            .block_on(collect::discover(fabric, scope, &progress))
            .context("discovery failed")
            .iberror("discover failed\n")
    }

    /// Adds `parts` to a topology that has just been discovered.
    pub fn snapshot(
        &self,
        fabric: &Fabric,
        topology: Topology,
        parts: Parts,
    ) -> Result<Snapshot, Failure> {
        let vendor_port_info = self.common.vendor_port_info;
        let plan = collect::Plan { parts, vendor_port_info, ..Default::default() };
        let progress = self.progress_bar("Reading");
        Ok(fabric.block_on(collect::snapshot(fabric, topology, &plan, &progress))?)
    }

    /// Draws on standard error if that is a terminal, and is wiped when dropped.
    pub fn progress_bar(&self, label: &'static str) -> impl Fn(Progress) + use<> {
        let bar = self.terminals.stderr.then(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}");
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message(label)
        });
        let shown_from = Instant::now() + BAR_DELAY;
        move |Progress { done, total }| {
            if let Some(bar) = bar.as_ref().filter(|_| Instant::now() >= shown_from) {
                bar.update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                });
            }
        }
    }

    pub fn report_gaps(&self, topology: &Topology) -> Result<(), Failure> {
        self.warn_of_each("part of the fabric could not be read", self.gap_lines(topology));
        let gaps = || topology.gaps.iter().map(|gap| gap_json(topology, self.names(), gap));
        Ok(self.report(|_| Ok(()), || json!({"gaps": gaps().collect::<Value>()}))?)
    }

    /// A line for each node and kind of gap.
    fn gap_lines(&self, topology: &Topology) -> Vec<String> {
        let mut gaps = topology.gaps.clone();
        let kind = |gap: &Gap| (gap.port.node, gap.missing);
        gaps.sort_by_key(kind);
        let line = |alike: &[Gap]| {
            let (node, missing) = kind(&alike[0]);
            self.line_about(&topology[node], alike.iter().map(|gap| gap.port.number), missing)
        };
        gaps.chunk_by(|a, b| kind(a) == kind(b)).map(line).collect()
    }

    /// A line of a summary: a node, some of its ports, and what is wrong with them.
    pub fn line_about(
        &self,
        node: &Node,
        ports: impl Iterator<Item = impl Display>,
        fault: impl Display,
    ) -> String {
        let mut ports: Vec<_> = ports.map(|port| port.to_string()).collect();
        ports.dedup();
        let plural = if ports.len() > 1 { "s" } else { "" };
        let (name, guid, ports) = (self.names().label(node), node.guid(), ports.join(", "));
        format!("{name} ({guid}) port{plural} {ports}: {fault}")
    }

    /// Says in one line why some counters are unknown.
    pub fn warn_of_unread(&self, topology: &Topology, counters: &CounterSweep) {
        let Some((port, cause)) = counters.failures.first_key_value() else { return };
        let others = match counters.failures.len() - 1 {
            0 => String::new(),
            count => format!(" (and of {count} more)"),
        };
        let name = self.names().label(&topology[port.node]);
        self.warn(format_args!(
            "the counters of {name} port {}{others} are unknown: {cause}",
            port.number
        ));
    }

    /// The topology in a file that `ibnetdiscover --cache` wrote.
    pub fn load_cache(&self, path: &Path) -> Result<Topology, Failure> {
        let bytes = read_bytes(path, cache::SIZE_LIMIT)?;
        Ok(cache::read(&bytes).map_err(|error| FileError::new(path, error))?)
    }
}

fn gap_json(topology: &Topology, names: &NameMap, gap: &Gap) -> Value {
    let node = &topology[gap.port.node];
    let duplicate = if let Missing::DuplicateGuid(guid) = gap.missing { Some(guid) } else { None };
    json!({
        "node_guid": node.guid(),
        "name": names.text_of(node),
        "port": gap.port.number,
        "missing": gap.missing.kind(),
        "duplicate_node_guid": duplicate,
    })
}
