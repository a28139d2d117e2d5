//! Whole records of one kind.

use std::fmt;
use std::io::Write;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::Session;
use super::filters::Wanted;
use super::operands::{Operand, Place};
use super::text::{self, Dump, Style};
use crate::cli::{Context, Failure};
use crate::wire::sa::{
    self, GuidRecord, InformInfoRecord, LinkRecord, MemberRecord, MulticastRecord, NodeRecord,
    PKeyRecord, PathRecord, PortInfoRecord, Query, Record, ServiceRecord, SlToVlRecord,
    SmInfoRecord, SwitchInfoRecord, UnicastRecord, VlArbitrationRecord,
};
use crate::wire::{Gid, Keys, Lid};

type SetLid<R> = fn(&mut R, Lid);

/// A query whose LIDs may still be names.
pub struct Draft<R> {
    query: Query<R>,
    places: Vec<(SetLid<R>, Place)>,
}

impl<R: Record> Draft<R> {
    fn new(query: Query<R>) -> Self {
        Self { query, places: Vec::new() }
    }

    fn at(mut self, set: SetLid<R>, place: Option<Place>) -> Self {
        self.places.extend(place.map(|place| (set, place)));
        self
    }
}

pub enum Selection {
    ClassPortInfo,
    Nodes(Draft<NodeRecord>),
    Ports(Draft<PortInfoRecord>),
    Switches(Draft<SwitchInfoRecord>),
    Managers(Draft<SmInfoRecord>),
    Links(Draft<LinkRecord>),
    Unicast(Draft<UnicastRecord>),
    Multicast(Draft<MulticastRecord>),
    Guids(Draft<GuidRecord>),
    PKeys(Draft<PKeyRecord>),
    SlToVl(Draft<SlToVlRecord>),
    Arbitration(Draft<VlArbitrationRecord>),
    Paths(Draft<PathRecord>),
    Members(Draft<MemberRecord>),
    Services(Draft<ServiceRecord>),
    Subscriptions(Draft<InformInfoRecord>),
}

impl Selection {
    /// From a kind of record and its operands. A first word that is no kind is a node.
    pub fn parse(ctx: &Context, words: &[&str], wanted: Wanted) -> Result<Self, Failure> {
        let kind = words.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
        let operand = |index: usize| Operand::parse(ctx, words.get(index).copied());
        Ok(match kind.as_str() {
            "classportinfo" | "cpi" => Self::ClassPortInfo,
            "noderecord" | "nr" => Self::Nodes(by_lid(NodeRecord::set_lid, operand(1)?)),
            "switchinforecord" | "swir" => {
                Self::Switches(by_lid(SwitchInfoRecord::set_lid, operand(1)?))
            }
            "sminforecord" | "smir" => Self::Managers(by_lid(SmInfoRecord::set_lid, operand(1)?)),
            "portinforecord" | "pir" => Self::Ports(ports(ctx, operand(1)?)?),
            "linkrecord" | "lr" => Self::Links(links(ctx, operand(1)?, operand(2)?)?),
            "lftrecord" | "lftr" => Self::Unicast(unicast(ctx, operand(1)?)?),
            "mftrecord" | "mftr" => Self::Multicast(multicast(ctx, operand(1)?)?),
            "guidinforecord" | "gir" => Self::Guids(guids(ctx, operand(1)?)?),
            "pkeytablerecord" | "pktr" => Self::PKeys(pkeys(ctx, operand(1)?)?),
            "sl2vltablerecord" | "sl2vl" => Self::SlToVl(sl_to_vl(ctx, operand(1)?)?),
            "vlarbitrationtablerecord" | "vlar" => {
                Self::Arbitration(arbitration(ctx, operand(1)?)?)
            }
            "pathrecord" | "pr" => Self::Paths(
                Draft::new(wanted.paths)
                    .at(PathRecord::set_source_lid, wanted.source)
                    .at(PathRecord::set_destination_lid, wanted.destination),
            ),
            "mcmemberrecord" | "mcmr" => Self::Members(Draft::new(wanted.members)),
            "servicerecord" | "sr" => Self::Services(Draft::new(Query::all())),
            "informinforecord" | "iir" => {
                Self::Subscriptions(subscriptions(words.get(1).copied())?)
            }
            _ => Self::Nodes(by_lid(NodeRecord::set_lid, operand(0)?)),
        })
    }
}

type Parsed<R> = Result<Draft<R>, Failure>;

fn by_lid<R: Record>(set: SetLid<R>, operand: Operand) -> Draft<R> {
    Draft::new(Query::all()).at(set, operand.place)
}

fn ports(ctx: &Context, operand: Operand) -> Parsed<PortInfoRecord> {
    let query = Query::all()
        .with_some(PortInfoRecord::set_port, operand.port(ctx, 0)?)
        .with_some(PortInfoRecord::set_options, operand.part(ctx, 1, "options", 8)?);
    Ok(Draft::new(query).at(PortInfoRecord::set_lid, operand.place))
}

fn links(ctx: &Context, from: Operand, to: Operand) -> Parsed<LinkRecord> {
    let query = Query::all()
        .with_some(LinkRecord::set_from_port, from.port(ctx, 0)?)
        .with_some(LinkRecord::set_to_port, to.port(ctx, 0)?);
    Ok(Draft::new(query)
        .at(LinkRecord::set_from_lid, from.place)
        .at(LinkRecord::set_to_lid, to.place))
}

fn unicast(ctx: &Context, operand: Operand) -> Parsed<UnicastRecord> {
    let query =
        Query::all().with_some(UnicastRecord::set_block, operand.part(ctx, 0, "block", 16)?);
    Ok(Draft::new(query).at(UnicastRecord::set_lid, operand.place))
}

fn multicast(ctx: &Context, operand: Operand) -> Parsed<MulticastRecord> {
    let query = Query::all()
        .with_some(MulticastRecord::set_position, operand.part(ctx, 0, "position", 4)?)
        .with_some(MulticastRecord::set_block, operand.part(ctx, 1, "block", 9)?);
    Ok(Draft::new(query).at(MulticastRecord::set_lid, operand.place))
}

fn guids(ctx: &Context, operand: Operand) -> Parsed<GuidRecord> {
    let query = Query::all().with_some(GuidRecord::set_block, operand.part(ctx, 0, "block", 8)?);
    Ok(Draft::new(query).at(GuidRecord::set_lid, operand.place))
}

fn pkeys(ctx: &Context, operand: Operand) -> Parsed<PKeyRecord> {
    let query = Query::all()
        .with_some(PKeyRecord::set_port, operand.port(ctx, 0)?)
        .with_some(PKeyRecord::set_block, operand.part(ctx, 1, "block", 16)?);
    Ok(Draft::new(query).at(PKeyRecord::set_lid, operand.place))
}

fn sl_to_vl(ctx: &Context, operand: Operand) -> Parsed<SlToVlRecord> {
    let query = Query::all()
        .with_some(SlToVlRecord::set_input_port, operand.port(ctx, 0)?)
        .with_some(SlToVlRecord::set_output_port, operand.port(ctx, 1)?);
    Ok(Draft::new(query).at(SlToVlRecord::set_lid, operand.place))
}

fn arbitration(ctx: &Context, operand: Operand) -> Parsed<VlArbitrationRecord> {
    let query = Query::all()
        .with_some(VlArbitrationRecord::set_port, operand.port(ctx, 0)?)
        .with_some(VlArbitrationRecord::set_block, operand.part(ctx, 1, "block", 8)?);
    Ok(Draft::new(query).at(VlArbitrationRecord::set_lid, operand.place))
}

fn subscriptions(subscriber: Option<&str>) -> Parsed<InformInfoRecord> {
    let gid = subscriber.map(|text| {
        text.trim()
            .parse::<Gid>()
            .map_err(|_| Failure::invalid(format_args!("{text:?} is not a GID")))
    });
    Ok(Draft::new(Query::all().with_some(InformInfoRecord::set_subscriber_gid, gid.transpose()?)))
}

/// Records that become JSON one at a time, since there may be millions.
struct Table<R> {
    records: Vec<R>,
    keys: Keys,
}

impl<R: Record> Serialize for Table<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.records.iter().map(|record| record.json(self.keys)))
    }
}

impl Session<'_> {
    pub(super) fn records(&self, selection: Selection) -> Result<(), Failure> {
        match selection {
            Selection::ClassPortInfo => self.class_port_info(),
            Selection::Nodes(draft) => self.show_nodes(&self.fetch(draft)?),
            Selection::Switches(draft) => {
                let capabilities = self.ask(self.fabric.sa_class_port_info())?.capability_mask2();
                let multicast_top = capabilities & sa::REPORTS_MULTICAST_TOP != 0;
                self.show(self.fetch(draft)?, Style { multicast_top, ..self.style() })
            }
            Selection::PKeys(draft) => {
                let records = self.fetch(draft)?.into_iter().map(PKeyRecord::with_block_reordered);
                self.show(records.collect(), self.style())
            }
            Selection::Ports(draft) => self.list(draft),
            Selection::Managers(draft) => self.list(draft),
            Selection::Links(draft) => self.list(draft),
            Selection::Unicast(draft) => self.list(draft),
            Selection::Multicast(draft) => self.list(draft),
            Selection::Guids(draft) => self.list(draft),
            Selection::SlToVl(draft) => self.list(draft),
            Selection::Arbitration(draft) => self.list(draft),
            Selection::Paths(draft) => self.list(draft),
            Selection::Members(draft) => self.list(draft),
            Selection::Services(draft) => self.list(draft),
            Selection::Subscriptions(draft) => self.list(draft),
        }
    }

    fn fetch<R: Record>(&self, Draft { mut query, places }: Draft<R>) -> Result<Vec<R>, Failure> {
        for (set, place) in places {
            query = query.with(set, self.lid_of(&place)?);
        }
        let records = self.table(&query)?;
        self.note_if_none(&records);
        Ok(records)
    }

    fn list<R: Dump>(&self, draft: Draft<R>) -> Result<(), Failure> {
        self.show(self.fetch(draft)?, self.style())
    }

    fn show<R: Dump>(&self, records: Vec<R>, style: Style<'_>) -> Result<(), Failure> {
        let output = &self.ctx.output;
        for record in &records {
            output.text(|out| write!(out, "{}", fmt::from_fn(|f| record.dump(style, f))))?;
        }
        Ok(output.member("records", Table { records, keys: style.keys })?)
    }

    fn class_port_info(&self) -> Result<(), Failure> {
        let info = self.ask(self.fabric.sa_class_port_info())?;
        Ok(self.ctx.output.report_value(
            |out| write!(out, "{}", fmt::from_fn(|f| text::class_port_info(&info, f))),
            || json!({"class_port_info": info}),
        )?)
    }
}
