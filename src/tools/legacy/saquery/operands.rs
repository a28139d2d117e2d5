//! Operands of the form `LID/PORT/BLOCK`.

use super::listings::is_described_as;
use super::{NO_SUCH_NODE, Session};
use crate::cli::{AddressKind, Context, Failure, ResultExt, Target};
use crate::wire::sa::{NodeRecord, Query};
use crate::wire::{Lid, PortNumber};

/// A LID, or a name that stands for one.
pub enum Place {
    Lid(Lid),
    Name(String),
}

impl Place {
    pub fn parse(ctx: &Context, text: &str) -> Result<Self, Failure> {
        if Target::is_a_name(text) {
            return Ok(Self::Name(text.to_owned()));
        }
        ctx.args.number_in("LID", text, 1..=u16::MAX.into()).map(|lid| Self::Lid(Lid(lid)))
    }
}

/// A place, and the parts after it. Any of them may be absent.
#[derive(Default)]
pub struct Operand<'a> {
    pub place: Option<Place>,
    parts: Vec<&'a str>,
}

impl<'a> Operand<'a> {
    pub fn parse(ctx: &Context, text: Option<&'a str>) -> Result<Self, Failure> {
        let Some(text) = text else { return Ok(Self::default()) };
        // A switch's description may have a slash of its own, as in `MF0;leaf1:MQM8700/U1`.
        let is_part_of_name = |at: usize| {
            text.starts_with(char::is_alphabetic) && text[at + 1..].starts_with(char::is_alphabetic)
        };
        let end = text.match_indices('/').map(|(at, _)| at).find(|&at| !is_part_of_name(at));
        let (place, rest) = text.split_at(end.unwrap_or(text.len()));
        Ok(Self {
            place: Some(Place::parse(ctx, place)?),
            parts: rest.split('/').skip(1).collect(),
        })
    }

    /// The part at `index`, for a field that is `bits` wide. A byte or a word of ones means any.
    pub fn part<T: TryFrom<u64>>(
        &self,
        ctx: &Context,
        index: usize,
        what: &str,
        bits: u32,
    ) -> Result<Option<T>, Failure> {
        let Some(text) = self.parts.get(index).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let largest = (1 << bits) - 1;
        let number: u64 = ctx.args.number_in(what, text, 0..=largest)?;
        let is_any = number == largest && bits.is_multiple_of(8);
        Ok(number.try_into().ok().filter(|_| !is_any))
    }

    pub fn port(&self, ctx: &Context, index: usize) -> Result<Option<PortNumber>, Failure> {
        Ok(self.part(ctx, index, "port", 8)?.map(PortNumber))
    }
}

impl Session<'_> {
    /// A name is first a whole description, which the SA knows, and then any other name of a node.
    pub(super) fn lid_of(&self, place: &Place) -> Result<Lid, Failure> {
        let name = match place {
            Place::Lid(lid) => return Ok(*lid),
            Place::Name(name) => name,
        };
        let nodes = self.table(&Query::<NodeRecord>::all())?;
        if let Some(node) = nodes.iter().find(|node| is_described_as(node, name)) {
            return Ok(node.lid());
        }
        let fabric = self.fabric.with_retry_policy(self.ctx.args.common.fabric.retry_policy);
        let target = self.ctx.args.target_as(AddressKind::Lid, name);
        let lid = target
            .and_then(|target| fabric.block_on(self.ctx.connection.resolve_lid(&fabric, &target)));
        lid.or_fail(|failure| failure.without_iberror().status(NO_SUCH_NODE))
    }
}
