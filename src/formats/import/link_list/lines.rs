//! iblinkinfo's two kinds of line: a node's heading, and a row for each of its ports.

use std::hash::{Hash, Hasher};

use crate::formats::import::cursor::Cursor;
use crate::wire::smp::{NodeType, PhysicalState, PortState};
use crate::wire::{Guid, Lid, PortNumber, Rate, Speed, Width};

/// Twice what iblinkinfo can print. It bounds the search for the end of a name.
const LONGEST_ROW: usize = 2048;

/// Two are equal whatever has become of their blanks.
#[derive(Clone, Copy, Default, Eq)]
pub struct Name<'a>(pub &'a str);

impl PartialEq for Name<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.split_whitespace().eq(other.0.split_whitespace())
    }
}

impl Hash for Name<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.split_whitespace().for_each(|word| word.hash(state));
    }
}

/// All by which a row refers to a port.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct End<'a> {
    /// Only with `-l`.
    pub guid: Option<Guid>,
    pub lid: Lid,
    pub number: PortNumber,
    pub name: Name<'a>,
}

#[derive(Clone, Copy)]
pub struct Heading<'a> {
    pub kind: NodeType,
    /// Only a switch's has one.
    pub guid: Option<Guid>,
    pub name: Name<'a>,
}

pub struct Row<'a> {
    pub line: usize,
    /// Under a heading it has no name yet.
    pub near: End<'a>,
    /// That of an adapter's port under a heading, which no other row repeats.
    pub port_guid: Option<Guid>,
    pub link: Link,
    pub far: Option<End<'a>>,
    /// The best that both ends support, where the link runs below it.
    pub could_be: Option<Rate>,
}

/// What stands on the arrow.
pub struct Link {
    pub state: PortState,
    pub physical: PhysicalState,
    pub rate: Option<Rate>,
    pub hoq_life: u8,
    pub vl_stall_count: u8,
}

impl Link {
    /// A port that did not answer is printed from a PortInfo of zeros.
    pub fn is_silent(&self) -> bool {
        self.state == PortState::NoChange
    }
}

/// `Switch: 0x… name:`, in older versions without the first colon, or `CA: name:`
pub fn heading(line: &str) -> Option<Heading<'_>> {
    let mut line = Cursor(line.strip_suffix(':')?);
    let (kind, guid) = if line.eat("Switch:") || line.eat("Switch") {
        (NodeType::Switch, Some(Guid(line.expect("0x").ok()?.hex("a GUID").ok()?)))
    } else if line.eat("CA:") {
        (NodeType::Adapter, None)
    } else if line.eat("Router:") {
        (NodeType::Router, None)
    } else {
        return None;
    };
    Some(Heading { kind, guid, name: Name(line.0.strip_prefix(' ').unwrap_or(line.0)) })
}

pub fn is_row(line: &str) -> bool {
    line.starts_with(|c: char| c.is_ascii_digit()) && line.contains("==(")
}

/// `GUID "name" LID PORT[  ] ==(LINK)==> GUID LID PORT[  ] "name" (remarks)`. Without `-l` it lacks
/// the first name and the second GUID, and on a switch both GUIDs.
pub fn row(number: usize, text: &str) -> Result<Row<'_>, String> {
    if text.len() > LONGEST_ROW {
        return Err("the line is too long for iblinkinfo's; are its line ends lost?".into());
    }
    let mut line = Cursor(text);
    let mut port_guid = guid(&mut line)?;
    let (guid, name) = match line.eat("\"") {
        true => (port_guid.take(), own_name(&mut line)?),
        false => (None, Name::default()),
    };
    let (lid, port) = lid_and_port(&mut line)?;
    let link = link(line.expect("==(")?.until("==>")?)?;
    let far = far_end(&mut line)?;
    let near = End { guid, lid, number: port, name };
    let could_be = far.and(link.rate).and_then(|rate| better_rate(line.0, rate));
    Ok(Row { line: number, near, port_guid, link, far, could_be })
}

/// `(Could be 4X Could be 53.125 Gbps)`, or one of the two.
fn better_rate(remarks: &str, active: Rate) -> Option<Rate> {
    let mut best = active;
    for remark in remarks.split("Could be").skip(1) {
        best.width = width(&mut Cursor(remark)).unwrap_or(best.width);
        best.speed = speed(Cursor(remark).word()).unwrap_or(best.speed);
    }
    (best != active).then_some(best)
}

fn guid(line: &mut Cursor<'_>) -> Result<Option<Guid>, String> {
    line.eat("0x").then(|| line.hex("a GUID").map(Guid)).transpose()
}

/// A name may hold quotes, so it ends at the first that the rest of a row follows.
fn own_name<'a>(line: &mut Cursor<'a>) -> Result<Name<'a>, String> {
    for (at, _) in line.0.match_indices('"') {
        let (name, rest) = (&line.0[..at], &line.0[at + 1..]);
        let mut ahead = Cursor(rest);
        if lid_and_port(&mut ahead).is_ok() && ahead.eat("==(") {
            line.0 = rest;
            return Ok(Name(name.trim_start()));
        }
    }
    Err("expected a LID and a port after the node's name".into())
}

/// `21    5[  ]`. In the brackets is the socket's number on a director.
fn lid_and_port(line: &mut Cursor<'_>) -> Result<(Lid, PortNumber), String> {
    let lid = Lid(line.decimal("a LID")?);
    let number = PortNumber(line.decimal("a port number")?);
    line.expect("[")?.until("]")?;
    if number == PortNumber::MANAGEMENT {
        return Err("iblinkinfo lists no port 0".into());
    }
    Ok((lid, number))
}

fn far_end<'a>(line: &mut Cursor<'a>) -> Result<Option<End<'a>>, String> {
    if line.eat("[") || line.0.split_whitespace().eq(["\"Port", "not", "available\""]) {
        return Ok(None);
    }
    let guid = guid(line)?;
    let (lid, number) = lid_and_port(line)?;
    let name = Name(line.expect("\"")?.until_last("\"")?);
    Ok(Some(End { guid, lid, number, name }))
}

/// `4X 53.125 Gbps Active/  LinkUp) (HOQ:16 VL_Stall:7)`
fn link(text: &str) -> Result<Link, String> {
    let mut line = Cursor(text);
    let before = line.until("/")?.trim();
    let (rate_text, state) = before.rsplit_once(char::is_whitespace).unwrap_or(("", before));
    let state = code_named(state).ok_or_else(|| format!("{state:?} is no state of a port"))?;
    let physical = Cursor(line.until(")")?).word();
    // A code that iblinkinfo has no name for reads `?(8)`.
    let physical = match physical.strip_prefix("?(") {
        Some(code) => Cursor(code).decimal::<u8>("a state").ok().map(|code| (code & 15).into()),
        None => code_named(physical),
    }
    .ok_or_else(|| format!("{physical:?} is no physical state of a port"))?;
    let rate = if state == PortState::Down { None } else { rate(rate_text) };
    let mut link = Link { state, physical, rate, hoq_life: 0, vl_stall_count: 0 };
    if line.eat("(HOQ:") {
        link.hoq_life = line.decimal("a lifetime")?;
        link.vl_stall_count = line.expect("VL_Stall:")?.decimal("a count")?;
    }
    Ok(link)
}

/// By its whole name or, as with `Init`, its start.
fn code_named<T: From<u8> + ToString>(word: &str) -> Option<T> {
    const SHORTEST: usize = 4;
    let mut codes = (0..8).map(T::from);
    codes.find(|code| word.len() >= SHORTEST && code.to_string().starts_with(word))
}

fn rate(text: &str) -> Option<Rate> {
    let mut line = Cursor(text);
    let width = width(&mut line)?;
    let speed = if text.contains("FDR10") { Speed::Fdr10 } else { speed(line.word())? };
    Some(Rate { width, speed })
}

fn width(line: &mut Cursor<'_>) -> Option<Width> {
    let lanes: u8 = line.decimal("a width").ok()?;
    let width = Width::BY_BIT.into_iter().find(|width| width.lanes() == lanes)?;
    (line.eat("X") || line.eat("x")).then_some(width)
}

/// A lane's gigabits a second, however they were rounded, or the speed's name.
fn speed(word: &str) -> Option<Speed> {
    let Ok(gigabits) = word.trim_end_matches("Gbps").parse::<f64>() else {
        return Speed::from_name(word);
    };
    Speed::ALL.into_iter().find(|&speed| {
        let exact = Rate { width: Width::X1, speed }.signalling_bits_per_second() as f64;
        (gigabits * 1e9 / exact - 1.0).abs() < 0.01
    })
}
