//! Operands of the form `LID/PORT/BLOCK`, and the queries that they make.

use super::{Client, INVALID};
use crate::cli::{Arguments, Failure, PortName, ResultExt, Target};
use crate::error::ErrorKind;
use crate::model::{FrontPanel, Label};
use crate::wire::sa::{NodeRecord, Query, Record};
use crate::wire::{Lid, PortNumber};

/// A LID, or a name that stands for one.
pub enum Place {
    Lid(Lid),
    Name(String),
}

impl Place {
    pub fn parse(args: &Arguments, text: &str) -> Result<Self, Failure> {
        if Target::is_a_name(text) {
            return Ok(Self::Name(text.to_owned()));
        }
        Ok(Self::Lid(Lid(args.number_in("LID", text, 1..=u16::MAX.into()).status(INVALID)?)))
    }
}

type Setter<R, T> = fn(&mut R, T);

/// A query in the making. Each method takes the next piece of the operands, and an absent piece
/// selects nothing. Names are looked up last, so that a bad number is refused before that.
pub struct Draft<'a, R> {
    pub sa: &'a Client<'a>,
    operands: std::slice::Iter<'a, String>,
    /// What is left of the current operand.
    parts: std::str::Split<'a, char>,
    query: Query<R>,
    places: Vec<(Setter<R, Lid>, Place)>,
    /// Each with the index of its node among the places.
    labels: Vec<(Setter<R, PortNumber>, usize, Label)>,
}

impl<'a, R: Record> Draft<'a, R> {
    pub fn new(sa: &'a Client<'a>, operands: &'a [String], query: Query<R>) -> Self {
        let (places, labels) = (Vec::new(), Vec::new());
        Self { sa, operands: operands.iter(), parts: "".split('/'), query, places, labels }
    }

    pub fn at(mut self, set: Setter<R, Lid>, place: Option<Place>) -> Self {
        self.places.extend(place.map(|place| (set, place)));
        self
    }

    /// Begins the next operand.
    pub fn lid(mut self, set: Setter<R, Lid>) -> Result<Self, Failure> {
        self.parts = "".split('/');
        let Some(text) = self.operands.next() else { return Ok(self) };
        // A switch's description may have a slash of its own, as in `MF0;leaf1:MQM8700/U1`.
        let is_part_of_name = |at: usize| {
            let rest = &text[at + 1..];
            text.starts_with(char::is_alphabetic)
                && rest.starts_with(char::is_alphabetic)
                && take_label(&mut rest.split('/')).is_none()
        };
        let end = text.match_indices('/').map(|(at, _)| at).find(|&at| !is_part_of_name(at));
        let (place, rest) = end.map_or((&text[..], ""), |at| (&text[..at], &text[at + 1..]));
        self.parts = rest.split('/');
        self.places.push((set, Place::parse(&self.sa.ctx.args, place)?));
        Ok(self)
    }

    /// A number for a field that is `bits` wide. A byte or a word of ones means any.
    pub fn part<T: TryFrom<u64> + Copy>(
        mut self,
        what: &str,
        bits: u32,
        set: impl Fn(&mut R, T),
    ) -> Result<Self, Failure> {
        let Some(text) = self.parts.next().filter(|text| !text.is_empty()) else { return Ok(self) };
        let largest = (1 << bits) - 1;
        let number: u64 = self.sa.ctx.args.number_in(what, text, 0..=largest).status(INVALID)?;
        if number != largest || !bits.is_multiple_of(8) {
            self.query = self.query.with_some(set, number.try_into().ok());
        }
        Ok(self)
    }

    pub fn port(mut self, set: Setter<R, PortNumber>) -> Result<Self, Failure> {
        if let Some(label) = take_label(&mut self.parts) {
            self.labels.push((set, self.places.len() - 1, label));
            return Ok(self);
        }
        self.part("port", 8, |record, number| set(record, PortNumber(number)))
    }

    pub fn fetch(mut self) -> Result<Vec<R>, Failure> {
        let mut lids = Vec::new();
        for (set, place) in self.places {
            let lid = self.sa.lid_of(&place)?;
            self.query = self.query.with(set, lid);
            lids.push(lid);
        }
        for (set, place, label) in self.labels {
            self.query = self.query.with(set, self.sa.port_with(lids[place], label)?);
        }
        let records = self.sa.table(&self.query)?;
        self.sa.note_if_none(&records);
        Ok(records)
    }
}

/// Slashes part the operand too, so a label starts with a letter here: `sw14p1` or `cage 14/1`.
fn take_label(parts: &mut std::str::Split<char>) -> Option<Label> {
    let mut rest = parts.clone();
    let first = rest.next().filter(|part| part.starts_with(char::is_alphabetic))?;
    let mut label = Label::parse(first)?;
    let is_cage = first.replace(|c: char| !c.is_alphabetic(), "").eq_ignore_ascii_case("cage");
    if is_cage && let Some(port) = rest.next() {
        label = Label::parse(&format!("{first}/{port}"))?;
    }
    *parts = rest;
    Some(label)
}

impl Client<'_> {
    /// The SA's own record of the node tells, so that no SMP is needed.
    fn port_with(&self, lid: Lid, label: Label) -> Result<PortNumber, Failure> {
        let Some(node) = self.table(&Query::all().with(NodeRecord::set_lid, lid))?.pop() else {
            let message = format!("cannot find {label}: the SA knows no node with LID {lid}");
            return Err(Failure::new(ErrorKind::NotFound, message).status(INVALID));
        };
        let recorded = self.fabric()?.recorded_labels();
        let panel = FrontPanel::new(&node.node_info(), Some(&node.description()), &recorded);
        let node = format_args!("the node at LID {lid}");
        self.ctx.connection.port_on(&panel, node, &PortName::Label(label)).status(INVALID)
    }
}
