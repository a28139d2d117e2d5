//! Outputs of rdma-core 65, replayed against the replies that it got. tests/recorded/README.md
//! describes the recordings.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::cli::testing::run_on;
use crate::transport::{Error, Event, LocalPort, Transport};
use crate::wire::smp::PhysicalState;
use crate::wire::{Class, Lid, Mad, MadStatus, Method, Oui, Packet, PortNumber, Sl};

/// Ends a line of which the reference is not the judge, such as one with the date.
const MASK: &str = "MASKED";
const SMP_END: usize = 128;

/// Hexadecimal, with `(N)` for a run of N zero bytes.
fn pack(bytes: &[u8]) -> String {
    let piece = |run: &[u8]| match run.len() {
        length @ 3.. => format!("({length})"),
        _ => run.iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    bytes.chunk_by(|&a, &b| a == 0 && b == 0).map(piece).collect()
}

fn unpack(text: &str) -> Vec<u8> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.as_bytes().chunks(2).map(byte).collect(),
        _ => vec![0; piece.parse().unwrap()],
    };
    text.split(['(', ')']).enumerate().flat_map(piece).collect()
}

/// A line of output, in which `\` is followed by a byte in hexadecimal, or stands for no line end.
fn unescape(line: &str) -> Vec<u8> {
    let (line, end) = line.strip_suffix('\\').map_or((line, "\n"), |line| (line, ""));
    let mut pieces = line.split('\\');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in pieces.map(|piece| piece.split_at(2)) {
        bytes.extend(unpack(digits).into_iter().chain(rest.bytes()));
    }
    bytes.into_iter().chain(end.bytes()).collect()
}

/// A request as the recordings write it.
fn describe(Packet { peer, mad }: &Packet) -> String {
    let method = mad.method().to_string().replace(" 0x", "");
    let (class, attribute) = (mad.class(), mad.attribute_id());
    let mut text = format!("{method} {:02x}:{:04x}/{:x}", class.0, attribute.0, mad.modifier());
    let parts = [
        ("lid", peer.lid.0, Lid::PERMISSIVE.0),
        ("sl", peer.sl.0.into(), 0),
        ("pkey", peer.pkey_index, 0),
    ];
    for (name, value, _) in parts.into_iter().filter(|(_, value, usual)| value != usual) {
        write!(text, " {name}={value}").unwrap();
    }
    if class == Class::SMP_DIRECTED {
        write!(text, " path={}", mad.path().unwrap()).unwrap();
    }
    let body = match class.is_smp() {
        true if mad.method() == Method::GET => &[],
        true => &mad.bytes()[Mad::HEADER_SIZE..SMP_END],
        false => &mad.bytes()[Mad::HEADER_SIZE..],
    };
    if let Some(last) = body.iter().rposition(|&byte| byte != 0) {
        write!(text, " {}", pack(&body[..=last])).unwrap();
    }
    text
}

fn answer(request: &Packet, recorded: &str) -> Event {
    let Some((status, body)) = recorded.split_once(' ') else {
        return Event::Lost(request.mad.tid());
    };
    let mut mad = request.mad.reply(MadStatus(u16::from_str_radix(status, 16).unwrap()));
    if mad.class().is_smp() {
        mad.write_at(Mad::HEADER_SIZE, &unpack(body));
    } else {
        mad = Mad::from_bytes([&mad.bytes()[..Mad::HEADER_SIZE], &unpack(body)].concat()).unwrap();
    }
    Event::Packet(Packet { peer: request.peer, mad })
}

fn local_port(text: &str) -> LocalPort {
    let words: Vec<&str> = text.split(' ').filter_map(|word| word.rsplit('=').next()).collect();
    let [device, number, gid, lid, sm_lid, state] = words[..] else { panic!("not a port: {text}") };
    LocalPort {
        device: device.into(),
        number: PortNumber(number.parse().unwrap()),
        gid: gid.parse().unwrap(),
        lid: Lid(lid.parse().unwrap()),
        lmc: 0,
        sm_lid: Lid(sm_lid.parse().unwrap()),
        sm_sl: Sl(0),
        state: state.parse::<u8>().unwrap().into(),
        physical_state: PhysicalState::LinkUp,
    }
}

/// What a recording has said so far, and what the command in hand has done.
#[derive(Default)]
struct Stage {
    port: Option<LocalPort>,
    replies: BTreeMap<String, String>,
    sets: Vec<String>,
    unrecorded: Vec<String>,
}

struct Replay {
    stage: Rc<RefCell<Stage>>,
    events: VecDeque<Event>,
    now: Instant,
}

impl Transport for Replay {
    fn local_port(&mut self) -> Result<LocalPort, Error> {
        Ok(self.stage.borrow().port.clone().expect("a recording begins with its port"))
    }

    fn send(&mut self, packet: &Packet, _: Duration) -> Result<(), Error> {
        let stage = &mut *self.stage.borrow_mut();
        let request = describe(packet);
        match stage.replies.get(&request) {
            Some(reply) => self.events.push_back(answer(packet, reply)),
            None => stage.unrecorded.push(request.clone()),
        }
        if packet.mad.method() == Method::SET {
            stage.sets.push(request);
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error> {
        if self.events.is_empty() {
            self.now = self.now.max(deadline);
        }
        Ok(self.events.pop_front())
    }

    fn listen(&mut self, _: Class, _: Oui) -> Result<(), Error> {
        unreachable!("no server is recorded")
    }

    fn now(&self) -> Instant {
        self.now
    }
}

#[derive(Default)]
struct Case<'a> {
    command: &'a str,
    stdout: Vec<u8>,
    sets: Vec<&'a str>,
}

impl Case<'_> {
    fn check(mut self, stage: &Rc<RefCell<Stage>>, status: u8) {
        let replay = Replay { stage: stage.clone(), events: VecDeque::new(), now: Instant::now() };
        let run = run_on(replay, self.command);
        let Stage { sets, unrecorded, .. } = &mut *stage.borrow_mut();
        let context = format!(
            "{}\n{}requests with no recorded reply: {unrecorded:#?}",
            self.command, run.stderr
        );

        let expected = String::from_utf8_lossy(&self.stdout);
        let mut actual = run.stdout.split_inclusive('\n');
        for line in expected.split_inclusive('\n') {
            let printed = actual.next().unwrap_or_default();
            let is_masked =
                line.trim_end().strip_suffix(MASK).is_some_and(|start| printed.starts_with(start));
            assert!(is_masked || printed == line, "{printed:?} is not {line:?} in {context}");
        }
        assert_eq!((actual.next(), run.status), (None, status), "{context}");
        sets.sort();
        self.sets.sort();
        assert_eq!(*sets, self.sets, "{context}");
        sets.clear();
        unrecorded.clear();
    }
}

fn replay(name: &str) {
    let recording = std::fs::read_to_string(format!("tests/recorded/{name}.txt")).unwrap();
    let stage = Rc::<RefCell<Stage>>::default();
    let mut case = Case::default();
    let mut checked = 0;
    for line in recording.lines() {
        if let Some(printed) = line.strip_prefix('|') {
            case.stdout.extend(unescape(printed));
            continue;
        }
        match line.split_once(' ').unwrap_or_default() {
            ("$", rest) => {
                case.command = rest.split_once(" -- ").map_or(rest, |(_, command)| command)
            }
            ("port", rest) => stage.borrow_mut().port = Some(local_port(rest)),
            (mark @ ("<" | "!"), rest) => {
                let (request, reply) = rest.split_once(" -> ").unwrap();
                stage.borrow_mut().replies.insert(request.into(), reply.into());
                case.sets.extend((mark == "!").then_some(request));
            }
            ("exit", status) => {
                std::mem::take(&mut case).check(&stage, status.parse().unwrap());
                checked += 1;
            }
            _ => {}
        }
    }
    let listed = recording.lines().filter(|line| line.starts_with('$')).count();
    assert!(checked > 0 && checked == listed, "{name} has cases that have not been recorded");
}

macro_rules! recordings {
    ($($name:ident),*) => {
        $(#[test]
        fn $name() {
            replay(stringify!($name));
        })*
    };
}

recordings!(smpquery, perfquery, ibportstate, small_tools, sweeps, routes, saquery, congestion);
