//! What a complaint says went unanswered, in the words of each generation of the tools.

use crate::formats::import::cursor::Cursor;
use crate::model::Missing;
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{Attribute, AttributeId, DirectedPath, Guid, Lid, PortNumber};

const TIMED_OUT: i32 = 110;

/// A request that failed, by its route.
pub struct Request {
    pub path: DirectedPath,
    pub missing: Missing,
    /// The port that a PortInfo was to be about.
    pub port: PortNumber,
}

/// A line of ibdiag's own list.
pub struct ListedGap {
    pub node: Guid,
    pub ports: Vec<PortNumber>,
    pub missing: Missing,
}

/// The heading of ibdiag's list, and the echo of printing a port that did not answer.
pub fn says_nothing(text: &str) -> bool {
    text == "part of the fabric could not be read:" || text.ends_with("bad width 0")
}

pub fn is_skipped_port(text: &str) -> bool {
    text.ends_with("failed, skipping port")
}

/// `umad (DR path … Attr 0x11:0) bad status 110; …`, or the older
/// `NodeInfo on DR path … failed, skipping port`
pub fn request(text: &str) -> Option<Request> {
    if is_skipped_port(text) {
        let (_, rest) = text.split_once("NodeInfo on").or(text.split_once("remote node ("))?;
        let path = path(&mut Cursor(rest)).ok()?;
        return Some(Request { path, missing: Missing::Peer, port: PortNumber::MANAGEMENT });
    }
    failed_get(Cursor(text)).ok()?
}

fn failed_get(mut line: Cursor<'_>) -> Result<Option<Request>, String> {
    let is_refusal = !line.eat("u");
    let path = path(line.expect("mad")?.expect("(")?)?;
    let missing = match AttributeId(line.expect("Attr")?.hex("an attribute")?) {
        NodeInfo::ID => Missing::Peer,
        NodeDescription::ID => Missing::Description,
        PortInfo::ID => Missing::PortInfo,
        SwitchInfo::ID => Missing::SwitchInfo,
        _ => return Ok(None),
    };
    let port = PortNumber(line.expect(":")?.decimal("a port")?);
    line.until("status")?;
    // Any other error is the host's own.
    let is_about_node = is_refusal || line.decimal::<i32>("a status")? == TIMED_OUT;
    Ok(is_about_node.then_some(Request { path, missing, port }))
}

/// `DR path slid 0; dlid 0; 0,1,3`. One with LIDs does not start at the local port.
fn path(line: &mut Cursor<'_>) -> Result<DirectedPath, String> {
    line.expect("DR")?.expect("path")?;
    for part in ["slid", "dlid"] {
        if line.eat(part) && Lid(line.decimal("a LID")?).is_unicast() {
            return Err("the route is partly by LID".into());
        }
        line.eat(";");
    }
    line.word().trim_end_matches(')').parse().map_err(|_| "not a route".into())
}

/// Whether a line after ibdiag's heading still belongs to its list.
pub fn is_listed_gap(line: &str) -> bool {
    node_and_rest(line).is_some() || line.ends_with("which --json lists")
}

fn node_and_rest(line: &str) -> Option<(Guid, &str)> {
    let (name, rest) = line.rsplit_once(") port").filter(|(_, rest)| !rest.contains('"'))?;
    Some((Guid(Cursor(name.rsplit_once("(0x")?.1).hex("a GUID").ok()?), rest))
}

/// `leaf1 (0x0c42a10300010000) ports 9, 10: no answer to PortInfo`
pub fn listed_gap(line: &str) -> Option<ListedGap> {
    let (node, rest) = node_and_rest(line)?;
    let (ports, reason) = rest.trim_start_matches('s').split_once(": ")?;
    let ports = ports.split(',').map(|port| Cursor(port).decimal("a port").ok().map(PortNumber));
    let kinds = [Missing::Peer, Missing::PortInfo, Missing::Description, Missing::SwitchInfo];
    let missing = kinds.into_iter().find(|kind| kind.to_string() == reason)?;
    Some(ListedGap { node, ports: ports.collect::<Option<_>>()?, missing })
}
