//! Whole records of one kind, and what selects among those of each kind.

use std::fmt;
use std::io::Write;

use super::filters::Wanted;
use super::listings::NodeListing;
use super::operands::Draft;
use super::text::{self, Dump, Style};
use super::{Client, INVALID};
use crate::cli::{Failure, ResultExt};
use crate::tools::legacy::shared::operation::Operation;
use crate::wire::sa::{
    self, GuidRecord, InformInfoRecord, LinkRecord, MulticastRecord, NodeRecord, PKeyRecord,
    PathRecord, PortInfoRecord, Query, Record, ServiceRecord, SlToVlRecord, SmInfoRecord,
    SwitchInfoRecord, UnicastRecord, VlArbitrationRecord,
};
use crate::wire::{Gid, Lid};

type Listed = Result<(), Failure>;
type List = fn(Selection) -> Listed;

pub static KINDS: [Operation<List>; 16] = [
    Operation("ClassPortInfo", "CPI", class_port_info),
    Operation("GUIDInfoRecord", "GIR", guids),
    Operation("InformInfoRecord", "IIR", subscriptions),
    Operation("LFTRecord", "LFTR", unicast),
    Operation("LinkRecord", "LR", links),
    Operation("MCMemberRecord", "MCMR", |it| list(Draft::new(it.sa, &[], it.wanted.members))),
    Operation("MFTRecord", "MFTR", multicast),
    Operation("NodeRecord", "NR", nodes),
    Operation("PKeyTableRecord", "PKTR", pkeys),
    Operation("PathRecord", "PR", paths),
    Operation("PortInfoRecord", "PIR", ports),
    Operation("SL2VLTableRecord", "SL2VL", sl_to_vl),
    Operation("SMInfoRecord", "SMIR", |it| list(it.by_lid(SmInfoRecord::set_lid)?)),
    Operation("ServiceRecord", "SR", |it| list(it.all::<ServiceRecord>())),
    Operation("SwitchInfoRecord", "SWIR", switches),
    Operation("VLArbitrationTableRecord", "VLAR", arbitration),
];

/// What the command line says besides the kind of record.
pub struct Selection<'a> {
    pub sa: &'a Client<'a>,
    pub operands: &'a [String],
    pub wanted: Wanted,
}

impl<'a> Selection<'a> {
    fn all<R: Record>(&self) -> Draft<'a, R> {
        Draft::new(self.sa, self.operands, Query::all())
    }

    fn by_lid<R: Record>(&self, set: fn(&mut R, Lid)) -> Result<Draft<'a, R>, Failure> {
        self.all().lid(set)
    }
}

fn list<R: Dump>(draft: Draft<R>) -> Listed {
    let sa = draft.sa;
    show(sa, &draft.fetch()?, sa.style()?)
}

fn show<R: Dump>(sa: &Client, records: &[R], style: Style) -> Listed {
    sa.report("records", records, |record, f| record.dump(style, f), |it| it.json(style.keys))
}

fn class_port_info(Selection { sa, .. }: Selection) -> Listed {
    let info = sa.class_port_info()?;
    let output = &sa.ctx.output;
    output.text(|out| write!(out, "{}", fmt::from_fn(|f| text::class_port_info(&info, f))))?;
    Ok(output.member("class_port_info", info)?)
}

fn nodes(selection: Selection) -> Listed {
    let nodes = selection.by_lid(NodeRecord::set_lid)?.fetch()?;
    selection.sa.show_nodes(&nodes, &NodeListing::Records(None))
}

fn switches(selection: Selection) -> Listed {
    let (sa, draft) = (selection.sa, selection.by_lid(SwitchInfoRecord::set_lid)?);
    let multicast_top = sa.class_port_info()?.capability_mask2() & sa::REPORTS_MULTICAST_TOP != 0;
    show(sa, &draft.fetch()?, Style { multicast_top, ..sa.style()? })
}

fn ports(selection: Selection) -> Listed {
    let draft = selection.by_lid(PortInfoRecord::set_lid)?.port(PortInfoRecord::set_port)?;
    list(draft.part("options", 8, PortInfoRecord::set_options)?)
}

fn links(selection: Selection) -> Listed {
    let draft = selection.by_lid(LinkRecord::set_from_lid)?.port(LinkRecord::set_from_port)?;
    list(draft.lid(LinkRecord::set_to_lid)?.port(LinkRecord::set_to_port)?)
}

fn unicast(selection: Selection) -> Listed {
    list(selection.by_lid(UnicastRecord::set_lid)?.part("block", 16, UnicastRecord::set_block)?)
}

fn multicast(selection: Selection) -> Listed {
    let draft = selection.by_lid(MulticastRecord::set_lid)?;
    let draft = draft.part("position", 4, MulticastRecord::set_position)?;
    list(draft.part("block", 9, MulticastRecord::set_block)?)
}

fn guids(selection: Selection) -> Listed {
    list(selection.by_lid(GuidRecord::set_lid)?.part("block", 8, GuidRecord::set_block)?)
}

fn pkeys(selection: Selection) -> Listed {
    let draft = selection.by_lid(PKeyRecord::set_lid)?.port(PKeyRecord::set_port)?;
    let records = draft.part("block", 16, PKeyRecord::set_block)?.fetch()?;
    let records: Vec<_> = records.into_iter().map(PKeyRecord::with_block_reordered).collect();
    show(selection.sa, &records, selection.sa.style()?)
}

fn sl_to_vl(selection: Selection) -> Listed {
    let draft = selection.by_lid(SlToVlRecord::set_lid)?.port(SlToVlRecord::set_input_port)?;
    list(draft.port(SlToVlRecord::set_output_port)?)
}

fn arbitration(selection: Selection) -> Listed {
    let draft = selection.by_lid(VlArbitrationRecord::set_lid)?;
    let draft = draft.port(VlArbitrationRecord::set_port)?;
    list(draft.part("block", 8, VlArbitrationRecord::set_block)?)
}

fn paths(Selection { sa, wanted, .. }: Selection) -> Listed {
    let draft = Draft::new(sa, &[], wanted.paths).at(PathRecord::set_source_lid, wanted.source);
    list(draft.at(PathRecord::set_destination_lid, wanted.destination))
}

fn subscriptions(Selection { sa, operands, .. }: Selection) -> Listed {
    let mut query = Query::all();
    if let Some(text) = operands.first() {
        let malformed = |_| Failure::invalid(format_args!("{text:?} is not a GID"));
        let gid: Gid = text.trim().parse().map_err(malformed).status(INVALID)?;
        query = query.with(InformInfoRecord::set_subscriber_gid, gid);
    }
    list(Draft::new(sa, &[], query))
}
