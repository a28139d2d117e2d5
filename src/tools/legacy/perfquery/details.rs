//! The optional attributes, each of which is read from one port.

use std::io::Write;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::json;

use super::{Agent, Answer};
use crate::cli::{Failure, ResultExt, Text};
use crate::wire::perf::*;
use crate::wire::smp::{Capabilities, NodeInfo, PortInfo, PortInfoExtended};
use crate::wire::{Attribute, Keys, Layout, PortNumber};

type Job = for<'a> fn(&'a Agent<'a>) -> LocalBoxFuture<'a, Result<(), Failure>>;

/// An option, and the attribute that it chooses.
pub struct Detail {
    pub long: &'static str,
    pub short: Option<char>,
    pub help: &'static str,
    pub widest_mask: u64,
    job: Job,
}

const fn plain<A: Attribute + 'static>(
    long: &'static str,
    short: Option<char>,
    help: &'static str,
) -> Detail {
    Detail {
        long,
        short,
        help,
        widest_mask: u32::MAX as u64,
        job: |agent| agent.plain::<A>().boxed_local(),
    }
}

#[rustfmt::skip]
pub static DETAILS: [Detail; 18] = [
    plain::<PortXmitDataSL>("xmtsl", Some('X'), "Data sent, by service level"),
    plain::<PortRcvDataSL>("rcvsl", Some('S'), "Data received, by service level"),
    plain::<PortXmitDiscardDetails>("xmtdisc", Some('D'), "Why packets were discarded"),
    plain::<PortRcvErrorDetails>("rcverr", Some('E'), "What was wrong with packets received"),
    Detail {
        long: "extended_speeds", short: Some('T'), help: "Errors and corrections of the physical layer, by lane",
        widest_mask: u64::MAX, job: |agent| agent.extended_speeds().boxed_local(),
    },
    plain::<PortOpRcvCounters>("oprcvcounters", None, "Packets and data received with the sampled op code"),
    plain::<PortFlowCtlCounters>("flowctlcounters", None, "Flow control packets"),
    plain::<PortVLOpPackets>("vloppackets", None, "Packets with the sampled op code, by virtual lane"),
    plain::<PortVLOpData>("vlopdata", None, "Data with the sampled op code, by virtual lane"),
    plain::<PortVLXmitFlowCtlUpdateErrors>("vlxmitflowctlerrors", None, "Late flow control updates, by virtual lane"),
    plain::<PortVLXmitWaitCounters>("vlxmitcounters", None, "Transmit wait, by virtual lane"),
    plain::<SwPortVLCongestion>("swportvlcong", None, "Packets discarded for congestion, by virtual lane"),
    plain::<PortRcvConCtrl>("rcvcc", None, "Congestion notifications received"),
    plain::<PortSLRcvFECN>("slrcvfecn", None, "Forward congestion notifications, by service level"),
    plain::<PortSLRcvBECN>("slrcvbecn", None, "Backward congestion notifications, by service level"),
    plain::<PortXmitConCtrl>("xmitcc", None, "Time spent congested"),
    plain::<PortVLXmitTimeCong>("vlxmittimecc", None, "Time spent congested, by virtual lane"),
    Detail {
        long: "smplctl", short: Some('c'), help: "The sampling settings, and the length of a tick",
        widest_mask: u64::MAX, job: |agent| agent.samples_control().boxed_local(),
    },
];

/// What the legacy tool has room for. Only large counts on the lanes of an 8x or 12x link pass it.
const LEGACY_ROOM: usize = 1536;

/// As many lines as the legacy tool prints. Like it, this may cut the last one short.
fn within_legacy_room(text: &str) -> String {
    const LABEL_AND_END: usize = 34;
    let mut kept = String::new();
    for line in text.lines() {
        let room = LEGACY_ROOM - kept.len();
        if room < LABEL_AND_END {
            break;
        }
        kept.extend(line.chars().take(room - 2).chain(['\n']));
    }
    kept
}

impl<'a> Agent<'a> {
    pub async fn detail(&'a self, detail: &Detail) -> Result<(), Failure> {
        if let [port, _, ..] = self.plan.ports[..] {
            self.ctx
                .output
                .warn(format_args!("--{} takes one port, so it is port {port}", detail.long));
        }
        (detail.job)(self).await
    }

    async fn plain<A: Attribute>(&self) -> Result<(), Failure> {
        if self.plan.reads {
            self.show_counters::<A>(A::NAME).await?;
        }
        self.reset_if_asked::<A>(0xffff).await
    }

    async fn extended_speeds(&self) -> Result<(), Failure> {
        const NAME: &str = PortExtendedSpeedsCounters::NAME;
        if self.plan.reads && self.uses_reed_solomon().await? {
            let title = format!("{NAME} with RS-FEC Active");
            self.show_counters::<PortExtendedSpeedsCountersRsFec>(&title).await?;
        } else if self.plan.reads {
            self.show_counters::<PortExtendedSpeedsCounters>(NAME).await?;
        }
        self.reset_if_asked::<PortExtendedSpeedsCounters>(u64::MAX).await
    }

    async fn uses_reed_solomon(&self) -> Result<bool, Failure> {
        if !self.offers(PerfCapabilities::RS_FEC_COUNTERS) {
            return Ok(false);
        }
        let Self { fabric, node, .. } = *self;
        let port = self.plan.ports[0];
        let kind: NodeInfo = fabric.get(node, 0).await.iberror("node info query failed")?;
        let end_port = if kind.is_switch() { PortNumber::MANAGEMENT } else { port };
        let info: PortInfo =
            fabric.get(node, end_port.into()).await.iberror("port info query failed")?;
        if !info.capabilities().contains(Capabilities::PORT_INFO_EXTENDED) {
            return Ok(false);
        }
        let extended = fabric.get::<PortInfoExtended>(node, port.into()).await;
        Ok(extended.iberror("smp query portinfo extended failed")?.uses_reed_solomon())
    }

    async fn samples_control(&self) -> Result<(), Failure> {
        if self.plan.resets {
            self.ctx.output.warn("the sampling settings cannot be reset");
        }
        self.show_detail::<PortSamplesControl>(PortSamplesControl::NAME)
            .await
            .iberror("sampctlquery")
    }

    async fn show_counters<A: Attribute>(&self, title: &str) -> Result<(), Failure> {
        self.show_detail::<A>(&format!("{title} counters"))
            .await
            .iberror(format!("cannot query {title}"))
    }

    async fn show_detail<A: Attribute>(&self, title: &str) -> Result<(), Failure> {
        let port = self.plan.ports[0];
        let Answer { from, attribute } = self.read::<A>(port).await?;
        let whole = attribute.dotted(Keys::Hidden).to_string();
        let text = within_legacy_room(&whole);
        let json = || {
            let mut counters = attribute.json(Keys::Hidden);
            counters.retain(|name, _| name != "port_select" && name != "counter_select");
            json!({"attribute": A::NAME, "ports": [{"port": port, "counters": counters}]})
        };
        self.ctx.output.report_value(
            |out: &mut Text| write!(out, "# {title}: {from} port {port}\n{text}"),
            json,
        )?;
        if text != whole && !self.ctx.output.is_json() {
            self.ctx.output.warn("the text stops where the legacy tool's does, perhaps within a number; --json has it all");
        }
        Ok(())
    }

    async fn reset_if_asked<A: Attribute>(&self, every_counter: u64) -> Result<(), Failure> {
        if !self.plan.resets {
            return Ok(());
        }
        let mask = self.plan.mask.unwrap_or(every_counter);
        self.reset::<A>(&self.plan.ports[..1], mask)
            .await
            .iberror(format!("cannot reset {}", A::NAME))
    }
}
