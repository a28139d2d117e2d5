//! ibnetdiscover's usual output, which ibsim reads too: a record a node, and a line a cable.
//! ibdiagnet writes the same, with labels after the ports' numbers.

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::draft::{FabricDraft, NodeDraft, PortDraft};
use super::{Imported, for_each_line};
use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{Facts, PortKey};
use crate::wire::smp::{NodeInfo, NodeType, VirtualLanes};
use crate::wire::{Guid, Lid, PortNumber};

/// The kind of node that a line introduces, and the rest of the line.
fn heading(line: &str) -> Option<(NodeType, Cursor<'_>)> {
    const KINDS: [(&str, NodeType); 4] = [
        ("Switch", NodeType::Switch),
        ("Ca", NodeType::Adapter),
        ("Hca", NodeType::Adapter),
        ("Rt", NodeType::Router),
    ];
    let (kind, rest) = KINDS
        .into_iter()
        .find_map(|(word, kind)| Some((kind, line.strip_prefix(word)?.trim_start())))?;
    rest.starts_with(|c: char| c.is_ascii_digit()).then_some((kind, Cursor(rest)))
}

pub fn starts_record(line: &str) -> bool {
    heading(line).is_some_and(|(_, rest)| rest.0.contains('"'))
}

/// The GUID in an identifier such as `S-0002c90300020000`.
fn guid_in(id: &str) -> Option<Guid> {
    let (_, digits) =
        id.split_once('-').filter(|(kind, digits)| kind.len() == 1 && digits.len() == 16)?;
    u64::from_str_radix(digits, 16).ok().map(Guid)
}

struct Cable<'a> {
    near: PortKey,
    far: (&'a str, PortNumber),
    port: PortDraft,
}

struct Reader<'a> {
    draft: FabricDraft,
    /// What the lines before a heading have said of its node, and where they began.
    preamble: Option<(usize, NodeInfo)>,
    current: Option<NodeInfo>,
    guids: FxHashMap<&'a str, Guid>,
    /// Those to a node whose identifier is a name, and so may not be known yet.
    cables_by_name: Vec<Cable<'a>>,
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    super::ibdiagnet::is_closed(text)?;
    let mut reader = Reader {
        draft: FabricDraft::new(text, Facts::LMCS | Facts::WHOLE_ADAPTERS),
        preamble: None,
        current: None,
        guids: FxHashMap::default(),
        cables_by_name: Vec::new(),
    };
    for_each_line(text, |number, line| reader.line(number, line))?;
    if let Some((line, _)) = reader.preamble {
        let complaint = "the record that starts here has no node; is the file truncated?";
        return Err(ParseError::at(line, complaint));
    }
    for cable in std::mem::take(&mut reader.cables_by_name) {
        let (line, id) = (cable.port.line, cable.far.0);
        let Some(&guid) = reader.guids.get(id) else {
            return Err(ParseError::at(
                line,
                format!("the file does not describe the node {id:?}"),
            ));
        };
        reader.add_cable(cable, guid).map_err(|complaint| ParseError::at(line, complaint))?;
    }
    reader.draft.finish()
}

impl<'a> Reader<'a> {
    fn line(&mut self, number: usize, line: &'a str) -> Result<(), String> {
        let mut cursor = Cursor(line);
        if line.strip_prefix('[').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            self.cable(number, cursor)
        } else if let Some((kind, rest)) = heading(line) {
            self.node(number, kind, rest)
        } else if cursor.eat("# Initiated from node") {
            let node = Guid(cursor.hex("a GUID")?);
            self.draft.origin = Some((node, Guid(cursor.expect("port")?.hex("a GUID")?)));
            Ok(())
        } else if let Some((name, value)) = line.split_once('=') {
            self.setting(number, name, Cursor(value))
        } else {
            Ok(())
        }
    }

    fn setting(&mut self, number: usize, name: &str, mut value: Cursor<'_>) -> Result<(), String> {
        let (start, mut info) = self.preamble.unwrap_or((number, NodeInfo::default()));
        match name {
            "vendid" => info.set_vendor_id(value.hex("a vendor ID")?),
            "devid" => info.set_device_id(value.hex("a device ID")?),
            "sysimgguid" => info.set_system_guid(Guid(value.hex("a GUID")?)),
            "switchguid" | "caguid" | "hcaguid" | "rtguid" => {
                info.set_node_guid(Guid(value.hex("a GUID")?));
                info.set_port_guid(guid_in_brackets(&mut value)?.unwrap_or_default());
            }
            _ => return Ok(()),
        }
        self.preamble = Some((start, info));
        Ok(())
    }

    /// `Switch 8 "S-…" # "name" base port 0 lid 21 lmc 0`
    fn node(&mut self, number: usize, kind: NodeType, mut line: Cursor<'a>) -> Result<(), String> {
        let port_count = line.decimal("a number of ports up to 255")?;
        let id = line.expect("\"")?.until("\"")?;
        let mut told = self.preamble.take().unwrap_or_default().1;
        // Some versions of ibdiagnet give each chip of a director the GUID of the whole.
        if told.node_guid() == told.system_guid()
            && guid_in(id).is_some_and(|it| it != told.node_guid())
        {
            told.set_node_guid(Guid(0));
            if told.port_guid() == told.system_guid() {
                told.set_port_guid(Guid(0));
            }
        }
        let declared = Some(told.node_guid()).filter(|guid| guid.0 != 0);
        let guid = match (guid_in(id), declared) {
            (Some(guid), Some(declared)) if guid != declared => {
                return Err(format!("{id:?} follows the GUID {declared}"));
            }
            (guid, declared) => {
                guid.or(declared).ok_or_else(|| format!("the node {id:?} has no GUID"))?
            }
        };
        let mut node = NodeDraft::new(kind, guid, port_count);
        node.info.set_vendor_id(told.vendor_id());
        node.info.set_device_id(told.device_id());
        node.info.set_system_guid(told.system_guid());
        node.info.set_port_guid(Some(told.port_guid()).filter(|guid| guid.0 != 0).unwrap_or(guid));

        let mut management = PortDraft { line: number, ..PortDraft::default() };
        if line.eat("#") && line.eat("\"") {
            node.description = Some(line.until_last("\"")?.into());
            node.switch.set_enhanced_port0(line.eat("enhanced"));
            if node.switch.enhanced_port0() || line.eat("base") {
                read_lid(line.expect("port 0")?, &mut management)?;
            }
        } else if guid_in(id).is_none() {
            node.description = Some(id.into());
        }
        self.current = Some(node.info);
        self.guids.insert(id, guid);
        self.draft.declare(Facts::MODELS, told.device_id() != 0);
        self.draft.declare(Facts::SYSTEM_GUIDS, told.system_guid() != Guid(0));
        self.draft.add_node(node, management)
    }

    /// `[1](guid) "S-…"[5] # lid 8 lmc 0 "peer" lid 21 4xQDR s=4 w=2 v=4`
    fn cable(&mut self, number: usize, mut line: Cursor<'a>) -> Result<(), String> {
        let node =
            self.current.ok_or("a cable before any node; is the start of the file missing?")?;
        let (near, brackets) = read_port(&mut line)?;
        let (label, guid) = match brackets {
            [Some(label), Some(guid)] => (label, Some(Guid(Cursor(guid).hex("a GUID")?))),
            [Some(word), None] => match port_guid(word, node.is_switch()) {
                Some(guid) => ("", Some(guid)),
                None => (word, None),
            },
            [None, _] => ("", None),
        };
        self.draft.add_label((node.node_guid(), near), label)?;
        let id = line.expect("\"")?.until("\"")?;
        let far = (id, read_port(&mut line)?.0);
        // A file that leaves out an adapter's port GUIDs is for ibsim, which counts them from the node's.
        let implied =
            (!node.is_switch()).then(|| Guid(node.node_guid().0.wrapping_add(near.0.into())));
        let mut port = PortDraft { line: number, guid: guid.or(implied), ..PortDraft::default() };
        if line.eat("#") {
            read_comment(line, &mut port)?;
            self.draft.declare(Facts::ACTIVE_RATES, port.rate.is_some());
        }
        let cable = Cable { near: (node.node_guid(), near), far, port };
        let Some(guid) = guid_in(id) else {
            self.cables_by_name.push(cable);
            return Ok(Quota::PORTS.check(self.cables_by_name.len())?);
        };
        self.add_cable(cable, guid)
    }

    fn add_cable(&mut self, cable: Cable<'_>, far: Guid) -> Result<(), String> {
        self.draft.add_port(cable.near, PortDraft { peer: Some((far, cable.far.1)), ..cable.port })
    }
}

fn guid_in_brackets(line: &mut Cursor<'_>) -> Result<Option<Guid>, String> {
    if !line.eat("(") {
        return Ok(None);
    }
    let guid = Guid(line.hex("a GUID")?);
    line.expect(")").map(|_| Some(guid))
}

/// `[5][ext 3](label)(guid)`, of which the number alone is always there.
fn read_port<'a>(line: &mut Cursor<'a>) -> Result<(PortNumber, [Option<&'a str>; 2]), String> {
    let number = PortNumber(line.expect("[")?.decimal("a port number")?);
    if line.expect("]")?.eat("[ext") {
        line.until("]")?;
    }
    let mut brackets = [None; 2];
    for word in &mut brackets {
        *word = line.eat("(").then(|| line.until(")")).transpose()?;
    }
    Ok((number, brackets))
}

/// The only word in brackets after a port's number, unless it is a label. A switch's ports seldom
/// have a GUID there, and their labels may be bare numbers.
fn port_guid(word: &str, is_switch: bool) -> Option<Guid> {
    const LONGEST_BARE_LABEL: usize = 3;
    let digits = word.trim().trim_start_matches("0x");
    if is_switch && digits.len() <= LONGEST_BARE_LABEL {
        return None;
    }
    u64::from_str_radix(digits, 16).ok().map(Guid)
}

fn read_lid(line: &mut Cursor<'_>, port: &mut PortDraft) -> Result<(), String> {
    port.info.set_lid(Lid(line.expect("lid")?.decimal("a LID")?));
    match line.expect("lmc")?.decimal("an LMC")? {
        lmc @ 0..=7 => port.info.set_lmc(lmc),
        lmc => return Err(format!("an LMC is at most 7, not {lmc}")),
    }
    Ok(())
}

/// What it says of the peer is left to the peer's own record.
fn read_comment(mut line: Cursor<'_>, port: &mut PortDraft) -> Result<(), String> {
    if line.0.trim_start().starts_with("lid ") {
        read_lid(&mut line, port)?;
    }
    if line.eat("\"") {
        line.until_last("\"")?;
    }
    for word in line.0.split_whitespace() {
        match word.split_once('=') {
            Some(("s", speed)) => port.info.set_speed_active(Cursor(speed).decimal("a speed")?),
            Some(("v", lanes)) => {
                port.info.set_vl_capacity(VirtualLanes(Cursor(lanes).decimal("a lane code")?))
            }
            _ => port.rate = word.parse().ok().or(port.rate),
        }
    }
    Ok(())
}
