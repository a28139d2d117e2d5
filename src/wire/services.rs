//! The two vendor classes that a host's own software answers: ping and sysstat.
//!
//! Both reply with text that ends in a NUL.

use std::fmt::Write;

use serde::Serialize;

use super::{AttributeId, Class, Mad, MadStatus, Method};

/// What `ibping` asks for. A server ignores it.
pub const PING: AttributeId = AttributeId(0);
pub const SYSSTAT_PING: AttributeId = AttributeId(0x10);
pub const SYSSTAT_HOST: AttributeId = AttributeId(0x11);
pub const SYSSTAT_CPUS: AttributeId = AttributeId(0x12);

/// The room for text in a single MAD, its NUL included.
const ROOM: usize = Mad::SIZE - Class::PING.payload_offset();

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cpu {
    pub model: Option<String>,
    pub clock_mhz: Option<f64>,
}

impl Cpu {
    const UNKNOWN: &str = "unknown";

    /// Reads a line of a [`SYSSTAT_CPUS`] reply.
    pub fn from_line(line: &str) -> Option<Self> {
        let (_, facts) = line.strip_prefix("cpu ")?.split_once(": model ")?;
        let (model, clock) = facts.rsplit_once(" MHZ ")?;
        // "(null)" is how rdma-core's server says that it does not know.
        let is_known = |model: &&str| !["", Self::UNKNOWN, "(null)"].contains(model);
        Some(Self {
            model: Some(model.trim()).filter(is_known).map(str::to_owned),
            clock_mhz: clock.trim().parse().ok(),
        })
    }
}

/// What a server tells about its machine.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: String,
    pub cpus: Vec<Cpu>,
}

impl Host {
    /// The reply to a ping or sysstat request; `None` for any other MAD, such as a response.
    pub fn answer(&self, request: &Mad) -> Option<Mad> {
        if !matches!(request.method(), Method::GET | Method::SET) {
            return None;
        }
        let (status, text) = match (request.class(), request.attribute_id()) {
            // A ping client takes one MAD at most.
            (Class::PING, _) => {
                (MadStatus::OK, &self.name[..self.name.floor_char_boundary(ROOM - 1)])
            }
            (Class::SYSSTAT, SYSSTAT_PING) => (MadStatus::OK, ""),
            (Class::SYSSTAT, SYSSTAT_HOST) => (MadStatus::OK, &*self.name),
            (Class::SYSSTAT, SYSSTAT_CPUS) => (MadStatus::OK, &*self.cpu_list()),
            (Class::SYSSTAT, _) => (MadStatus::UNSUPPORTED_ATTRIBUTE, ""),
            _ => return None,
        };
        // Nothing but the common header and the OUI is taken over, whatever the request held.
        let header = Mad::from_bytes(request.bytes()[..Mad::HEADER_SIZE].to_vec())?;
        let mut reply = header.reply(status);
        reply.set_oui(request.oui());
        if text.len() < ROOM {
            reply.set_payload(text.as_bytes());
        } else {
            reply.set_rmpp_payload(&[text.as_bytes(), &[0]].concat());
        }
        Some(reply)
    }

    fn cpu_list(&self) -> String {
        self.cpus.iter().enumerate().fold(String::new(), |mut list, (index, cpu)| {
            let model = cpu.model.as_deref().unwrap_or(Cpu::UNKNOWN);
            let clock = cpu.clock_mhz.map_or(Cpu::UNKNOWN.into(), |mhz| format!("{mhz:.3}"));
            let _ = writeln!(list, "cpu {index}: model  {model} MHZ  {clock}");
            list
        })
    }
}

/// The text of a reply. It comes from another machine, and may hold control characters.
pub fn text(reply: &Mad) -> String {
    let text = reply.payload().split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::{Oui, Tid};

    fn host(name: &str, cpus: usize) -> Host {
        let cpu = Cpu { model: Some("AMD EPYC 9754".into()), clock_mhz: Some(2250.0) };
        Host { name: name.into(), cpus: vec![cpu; cpus] }
    }

    fn ask(host: &Host, class: Class, attribute: AttributeId) -> Mad {
        host.answer(&Mad::new(class, Method::GET, attribute, 0)).unwrap()
    }

    #[test]
    fn a_reply_keeps_the_transaction_and_the_oui() {
        let mut request = Mad::new(Class::PING, Method::SET, PING, 0);
        request.set_tid(Tid(9));
        request.set_oui(Oui(0xabcdef));
        let reply = host("node7", 0).answer(&request).unwrap();
        assert_eq!((reply.method().0, reply.tid(), reply.oui()), (0x81, Tid(9), Oui(0xabcdef)));
        assert_eq!(text(&reply), "node7");
    }

    #[test]
    fn a_response_is_never_answered() {
        let host = host("node7", 1);
        assert_eq!(host.answer(&ask(&host, Class::SYSSTAT, SYSSTAT_PING)), None);
    }

    #[test]
    fn all_of_512_cpus_are_listed() {
        let host = host("big", 512);
        let reply = ask(&host, Class::SYSSTAT, SYSSTAT_CPUS);
        let text = text(&reply);
        assert!(reply.is_rmpp());
        assert!(text.ends_with("cpu 511: model  AMD EPYC 9754 MHZ  2250.000\n"));
        assert_eq!(text.lines().filter_map(Cpu::from_line).collect::<Vec<_>>(), host.cpus);
    }

    #[test]
    fn a_cpu_of_which_nothing_is_known_is_still_listed() {
        let host = Host { cpus: vec![Cpu::default()], ..Host::default() };
        let line = text(&ask(&host, Class::SYSSTAT, SYSSTAT_CPUS));
        assert_eq!(line, "cpu 0: model  unknown MHZ  unknown\n");
        assert_eq!(Cpu::from_line(&line), Some(Cpu::default()));
        assert_eq!(Cpu::from_line("cpu 0: model (null) MHZ (null)"), Some(Cpu::default()));
    }

    #[test]
    fn text_always_ends_in_a_nul() {
        for length in [ROOM - 1, ROOM, 1000] {
            let host = host(&"x".repeat(length), 0);
            let pong = ask(&host, Class::PING, PING);
            let name = ask(&host, Class::SYSSTAT, SYSSTAT_HOST);
            assert_eq!((pong.bytes().len(), text(&name).len()), (Mad::SIZE, length));
            assert_eq!((pong.bytes().last(), name.bytes().last()), (Some(&0), Some(&0)));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_malformed_request_gets_one_clean_mad(
            mut bytes in vec(any::<u8>(), Mad::HEADER_SIZE..600),
            class in 0x32_u8..=0x33,
        ) {
            (bytes[1], bytes[3]) = (class, Method::GET.0);
            let reply = host("node7", 1).answer(&Mad::from_bytes(bytes).unwrap()).unwrap();
            prop_assert_eq!((reply.bytes().len(), reply.is_rmpp()), (Mad::SIZE, false));
            prop_assert!(reply.payload()[text(&reply).len()..].iter().all(|&byte| byte == 0));
        }
    }
}
