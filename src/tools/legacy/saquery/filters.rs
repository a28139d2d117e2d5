//! The options that select paths and multicast groups.

use clap::Args;

use super::INVALID;
use super::operands::Place;
use super::options::last;
use crate::cli::{Context, Failure, Needs, ResultExt, ask_key};
use crate::wire::sa::{MemberRecord, PathRate, PathRecord, Query, Selector};
use crate::wire::smp::Mtu;
use crate::wire::{Gid, Guid, Lid, PKey, Sl};

const PATHS: &str = "Selecting paths";
const GROUPS: &str = "Selecting multicast groups";
const BOTH: &str = "Selecting paths or groups";
const MOST_PATHS: u8 = 127;

#[derive(Args)]
pub struct Filters {
    /// Show the paths between two LIDs or names
    #[arg(long, value_name = "SOURCE:DESTINATION", help_heading = PATHS)]
    src_to_dst: Option<String>,
    /// Show the paths between two GIDs
    #[arg(long, value_name = "GID-GID", help_heading = PATHS)]
    sgid_to_dgid: Option<String>,
    /// From this LID
    #[arg(long, value_name = "LID", help_heading = PATHS)]
    slid: Option<String>,
    /// To this LID
    #[arg(long, value_name = "LID", help_heading = PATHS)]
    dlid: Option<String>,
    /// From this GID
    #[arg(long, value_name = "GID", help_heading = PATHS)]
    sgid: Option<String>,
    /// To this GID
    #[arg(long, value_name = "GID", help_heading = PATHS)]
    dgid: Option<String>,
    /// With 1, only those that also work in reverse
    #[arg(short, long, value_name = "0|1", help_heading = PATHS)]
    reversible: Option<String>,
    /// At most this many between each pair of ports
    #[arg(short, long = "numb_path", value_name = "N", help_heading = PATHS)]
    numb_path: Option<String>,
    /// For this QoS class
    #[arg(short = 'Q', long = "qos_class", value_name = "CLASS", help_heading = PATHS)]
    qos_class: Option<String>,
    /// For this service
    #[arg(long = "service_id", value_name = "ID", help_heading = PATHS)]
    service_id: Option<String>,

    /// With this multicast LID
    #[arg(long, value_name = "LID", help_heading = GROUPS)]
    mlid: Option<String>,
    /// With this multicast GID
    #[arg(long, value_name = "GID", help_heading = GROUPS)]
    mgid: Option<String>,
    /// With the port of this GID as a member
    #[arg(long, value_name = "GID", help_heading = GROUPS)]
    gid: Option<String>,
    /// With this Q_Key; a word such as x asks for it
    #[arg(short, long, value_name = "KEY", help_heading = GROUPS)]
    qkey: Option<String>,
    /// With this scope
    #[arg(long, value_name = "SCOPE", help_heading = GROUPS)]
    scope: Option<String>,
    /// Joined in this way: 1 fully, 2 as a non-member, 4 or 8 only to send
    #[arg(short = 'J', long = "join_state", value_name = "STATE", help_heading = GROUPS)]
    join_state: Option<String>,
    /// Joined on a port's behalf by another, or not
    #[arg(short = 'X', long = "proxy_join", value_name = "0|1", help_heading = GROUPS)]
    proxy_join: Option<String>,

    /// In this partition; a word such as x asks for it
    #[arg(long, value_name = "P_KEY", help_heading = BOTH)]
    pkey: Option<String>,
    /// On this service level
    #[arg(long, value_name = "SL", help_heading = BOTH)]
    sl: Option<String>,
    /// With an MTU above the one of this code; add 0x40 for below it, or 0x80 for exactly it
    #[arg(short = 'M', long, value_name = "CODE", help_heading = BOTH)]
    mtu: Option<String>,
    /// The same for the rate
    #[arg(short = 'R', long, value_name = "CODE", help_heading = BOTH)]
    rate: Option<String>,
    /// The same for the lifetime of a packet
    #[arg(long = "pkt_lifetime", value_name = "CODE", help_heading = BOTH)]
    pkt_lifetime: Option<String>,
    /// With this traffic class
    #[arg(short = 'T', long, value_name = "CLASS", help_heading = BOTH)]
    tclass: Option<String>,
    /// With this flow label
    #[arg(short = 'F', long = "flow_label", value_name = "LABEL", help_heading = BOTH)]
    flow_label: Option<String>,
    /// With this hop limit
    #[arg(short = 'H', long = "hop_limit", value_name = "N", help_heading = BOTH)]
    hop_limit: Option<String>,
}

/// What the options ask for.
pub struct Wanted {
    pub paths: Query<PathRecord>,
    /// The ends of the paths, if they may be names.
    pub source: Option<Place>,
    pub destination: Option<Place>,
    pub members: Query<MemberRecord>,
}

/// Adds the options that paths and groups have in common, whose fields have the same names.
macro_rules! with_common {
    ($record:ident, $options:expr, $read:expr) => {{
        let (options, read) = ($options, $read);
        let sl = read.number("service level", &options.sl, 4)?.map(Sl);
        let traffic_class = read.nonzero("traffic class", &options.tclass, 8)?;
        let flow_label = read.nonzero("flow label", &options.flow_label, 20)?;
        let hop_limit = read.number("hop limit", &options.hop_limit, 8)?;
        let (mtu_selector, mtu) = read.selected("MTU", &options.mtu)?.unzip();
        let (rate_selector, rate) = read.selected("rate", &options.rate)?.unzip();
        let (life_selector, life) = read.selected("lifetime", &options.pkt_lifetime)?.unzip();
        Query::all()
            .with_some($record::set_sl, sl)
            .with_some($record::set_traffic_class, traffic_class)
            .with_some($record::set_flow_label, flow_label)
            .with_some($record::set_hop_limit, hop_limit)
            .with_some($record::set_mtu_selector, mtu_selector)
            .with_some($record::set_mtu_bytes, mtu.map(Mtu))
            .with_some($record::set_rate_selector, rate_selector)
            .with_some($record::set_rate_gbps, rate.map(PathRate))
            .with_some($record::set_packet_life_selector, life_selector)
            .with_some($record::set_packet_life, life)
    }};
}

impl Filters {
    pub fn parse(&self, ctx: &Context) -> Result<Wanted, Failure> {
        let read = Reader(ctx);
        let (source, destination) = halves(&self.src_to_dst, ':')?.unzip();
        let place = |text: Option<&str>| {
            let text = text.filter(|text| !text.is_empty());
            text.map(|text| Place::parse(&ctx.args, text)).transpose()
        };
        let pkey = read.key("P_Key", &self.pkey, 16)?.map(PKey);
        Ok(Wanted {
            paths: self.paths(read)?.with_some(PathRecord::set_pkey, pkey),
            source: place(source)?,
            destination: place(destination)?,
            members: self.members(read)?.with_some(MemberRecord::set_pkey, pkey),
        })
    }

    fn paths(&self, read: Reader) -> Result<Query<PathRecord>, Failure> {
        let pair = halves(&self.sgid_to_dgid, '-')?.unzip();
        let args = &read.0.args;
        let end = |id, single: &Option<String>, of_pair| match last(args, [id, "sgid_to_dgid"]) {
            Some("sgid_to_dgid") => gid(of_pair),
            _ => gid(single.as_deref()),
        };
        let count = read.number("number of paths", &self.numb_path, 7)?;
        let count = match last(args, ["numb_path", "src_to_dst", "sgid_to_dgid"]) {
            Some("src_to_dst" | "sgid_to_dgid") => Some(MOST_PATHS),
            _ => count,
        };
        let service = read.nonzero("service ID", &self.service_id, 64)?;
        Ok(with_common!(PathRecord, self, read)
            .with_some(PathRecord::set_source_gid, end("sgid", &self.sgid, pair.0)?)
            .with_some(PathRecord::set_destination_gid, end("dgid", &self.dgid, pair.1)?)
            .with_some(PathRecord::set_source_lid, read.lid(&self.slid)?)
            .with_some(PathRecord::set_destination_lid, read.lid(&self.dlid)?)
            .with_some(PathRecord::set_reversible, read.flag("reversible", &self.reversible)?)
            .with_some(PathRecord::set_path_count, count)
            .with_some(PathRecord::set_qos_class, read.number("QoS class", &self.qos_class, 12)?)
            .with_some(PathRecord::set_service_id, service.map(Guid)))
    }

    fn members(&self, read: Reader) -> Result<Query<MemberRecord>, Failure> {
        let join_state = read.nonzero("join state", &self.join_state, 4)?;
        Ok(with_common!(MemberRecord, self, read)
            .with_some(MemberRecord::set_group_gid, gid(self.mgid.as_deref())?)
            .with_some(MemberRecord::set_port_gid, gid(self.gid.as_deref())?)
            .with_some(MemberRecord::set_group_lid, read.nonzero("LID", &self.mlid, 16)?.map(Lid))
            .with_some(MemberRecord::set_qkey, read.key("Q_Key", &self.qkey, 32)?)
            .with_some(MemberRecord::set_scope, read.nonzero("scope", &self.scope, 4)?)
            .with_some(MemberRecord::set_join_state, join_state)
            .with_some(MemberRecord::set_proxy_join, read.flag("proxy join", &self.proxy_join)?))
    }
}

fn halves(text: &Option<String>, separator: char) -> Result<Option<(&str, &str)>, Failure> {
    let Some(text) = text else { return Ok(None) };
    let lacking = || Failure::usage(format_args!("{text:?} has no {separator:?} between two ends"));
    text.split_once(separator).map(Some).ok_or_else(lacking)
}

/// A GID of zeros selects nothing.
fn gid(text: Option<&str>) -> Result<Option<Gid>, Failure> {
    let Some(text) = text else { return Ok(None) };
    let gid =
        text.trim().parse().map_err(|_| Failure::usage(format_args!("{text:?} is not a GID")))?;
    Ok(Some(gid).filter(|&gid| gid != Gid::default()))
}

/// Reads the value of an option, if it was given, into a field that is `bits` wide.
#[derive(Clone, Copy)]
struct Reader<'a>(&'a Context);

type Read<T> = Result<Option<T>, Failure>;

impl Reader<'_> {
    fn number<T: TryFrom<u64>>(self, what: &str, text: &Option<String>, bits: u32) -> Read<T> {
        let Some(text) = text else { return Ok(None) };
        self.0.args.number_in(what, text, 0..=u64::MAX >> (64 - bits)).map(Some).status(INVALID)
    }

    /// For the fields in which zero stands for any value.
    fn nonzero<T: TryFrom<u64>>(self, what: &str, text: &Option<String>, bits: u32) -> Read<T> {
        let number = self.number::<u64>(what, text, bits)?.filter(|&number| number != 0);
        Ok(number.and_then(|number| number.try_into().ok()))
    }

    fn flag(self, what: &str, text: &Option<String>) -> Read<bool> {
        Ok(self.number::<u8>(what, text, 1)?.map(|flag| flag != 0))
    }

    fn lid(self, text: &Option<String>) -> Read<Lid> {
        let Some(text) = text else { return Ok(None) };
        let lid = self.0.connection.lid_value("LID", text, Needs::GmpsOnly).status(INVALID)?;
        Ok((lid != Lid(0)).then_some(lid))
    }

    /// A selector in the top two bits, and a code in the rest.
    fn selected(self, what: &str, text: &Option<String>) -> Read<(Selector, u8)> {
        Ok(self.nonzero::<u8>(what, text, 8)?.map(|byte| ((byte >> 6).into(), byte & 0x3f)))
    }

    fn key<T: TryFrom<u64>>(self, what: &str, text: &Option<String>, bits: u32) -> Read<T> {
        let begins_word = |c: char| c.is_alphabetic() && !c.is_ascii_hexdigit();
        if text.as_ref().is_some_and(|text| text.starts_with(begins_word)) {
            let typed = ask_key(what).status(INVALID)?;
            return self.nonzero(what, &Some(format!("{:#x}", typed.0)), bits);
        }
        self.nonzero(what, text, bits)
    }
}
