//! The optional attributes, each of which is read from one port.

use std::io::Write;

use clap::{Arg, ArgAction};
use serde::Serialize;

use super::Query;
use crate::cli::{Failure, ResultExt};
use crate::wire::perf::*;
use crate::wire::smp::PortInfoExtended;
use crate::wire::{Attribute, Keys, Layout, PortNumber};

/// An option, and the attribute that it chooses.
pub struct Detail {
    pub long: &'static str,
    short: Option<char>,
    help: &'static str,
    pub widest_mask: u64,
    run: fn(&Query) -> Result<(), Failure>,
}

impl Detail {
    pub fn option(&self) -> Arg {
        let option = Arg::new(self.long).long(self.long).short(self.short);
        option.action(ArgAction::SetTrue).help(self.help).help_heading("Other counters")
    }
}

const fn plain<A: Attribute>(
    long: &'static str,
    short: Option<char>,
    help: &'static str,
) -> Detail {
    Detail { long, short, help, widest_mask: u32::MAX as u64, run: Query::plain::<A> }
}

#[rustfmt::skip]
pub static DETAILS: [Detail; 18] = [
    plain::<PortXmitDataSL>("xmtsl", Some('X'), "Data sent, by service level"),
    plain::<PortRcvDataSL>("rcvsl", Some('S'), "Data received, by service level"),
    plain::<PortXmitDiscardDetails>("xmtdisc", Some('D'), "Why packets were discarded"),
    plain::<PortRcvErrorDetails>("rcverr", Some('E'), "What was wrong with packets received"),
    Detail {
        long: "extended_speeds", short: Some('T'), help: "Errors and corrections of the physical layer, by lane",
        widest_mask: u64::MAX, run: Query::extended_speeds,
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
        widest_mask: u64::MAX, run: Query::samples_control,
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

#[derive(Serialize)]
struct PortJson<C> {
    port: PortNumber,
    counters: C,
}

impl Query {
    pub fn detail(&self, Detail { long, run, .. }: &Detail) -> Result<(), Failure> {
        if let [port, _, ..] = self.ports[..] {
            self.output.warn(format_args!("--{long} takes one port, so it is port {port}"));
        }
        run(self)
    }

    fn plain<A: Attribute>(&self) -> Result<(), Failure> {
        if !self.options.reset_only {
            self.show_counters::<A>(A::NAME)?;
        }
        self.reset_if_asked::<A>(0xffff)
    }

    fn extended_speeds(&self) -> Result<(), Failure> {
        const NAME: &str = PortExtendedSpeedsCounters::NAME;
        let reads = !self.options.reset_only;
        if reads && self.uses_reed_solomon()? {
            let title = format!("{NAME} with RS-FEC Active");
            self.show_counters::<PortExtendedSpeedsCountersRsFec>(&title)?;
        } else if reads {
            self.show_counters::<PortExtendedSpeedsCounters>(NAME)?;
        }
        self.reset_if_asked::<PortExtendedSpeedsCounters>(u64::MAX)
    }

    fn uses_reed_solomon(&self) -> Result<bool, Failure> {
        let has_counters = self.offered.contains(PerfCapabilities::RS_FEC_COUNTERS);
        if !has_counters || !self.node.has_port_info_extended()? {
            return Ok(false);
        }
        let extended = self.node.get::<PortInfoExtended>(self.node.port.into());
        Ok(extended.iberror("smp query portinfo extended failed")?.uses_reed_solomon())
    }

    fn samples_control(&self) -> Result<(), Failure> {
        if self.options.resets() {
            self.output.warn("the sampling settings cannot be reset");
        }
        self.show_detail::<PortSamplesControl>(PortSamplesControl::NAME).iberror("sampctlquery")
    }

    fn show_counters<A: Attribute>(&self, title: &str) -> Result<(), Failure> {
        self.show_detail::<A>(&format!("{title} counters")).iberror(format!("cannot query {title}"))
    }

    fn show_detail<A: Attribute>(&self, title: &str) -> Result<(), Failure> {
        let port = self.ports[0];
        let (from, attribute) = self.read::<A>(port)()?;
        let whole = attribute.dotted(Keys::Hidden).to_string();
        let text = within_legacy_room(&whole);
        self.output.text(|out| write!(out, "# {title}: {from} port {port}\n{text}"))?;
        if text != whole && !self.output.is_json() {
            self.output.warn("the text stops where the legacy tool's does, perhaps within a number; --json has it all");
        }
        let mut counters = attribute.json(Keys::Hidden);
        counters.retain(|name, _| name != "port_select" && name != "counter_select");
        self.output.member("attribute", A::NAME)?;
        Ok(self.output.element("ports", PortJson { port, counters })?)
    }

    fn reset_if_asked<A: Attribute>(&self, every_counter: u64) -> Result<(), Failure> {
        if !self.options.resets() {
            return Ok(());
        }
        let mask = self.mask.unwrap_or(every_counter);
        self.reset::<A>(&self.ports[..1], mask).iberror(format!("cannot reset {}", A::NAME))
    }
}
