//! `struct ib_user_mad_hdr`, which precedes each MAD written to the device or read from it.

use std::time::Duration;

use crate::sys::umad::{AgentId, HeaderSize};
use crate::wire::{Gid, GlobalRoute, Lid, Mad, Peer, Sl};

// The offsets of its fields. QP, QKEY, LID and FLOW_LABEL are big-endian, the others native.
const AGENT: usize = 0;
const STATUS: usize = 4;
const TIMEOUT_MS: usize = 8;
const LENGTH: usize = 16;
const QP: usize = 20;
const QKEY: usize = 24;
const LID: usize = 28;
const SL: usize = 30;
const PATH_BITS: usize = 31;
const HAS_GLOBAL_ROUTE: usize = 32;
const GID_INDEX: usize = 33;
const HOP_LIMIT: usize = 34;
const TRAFFIC_CLASS: usize = 35;
const GID: usize = 36;
const FLOW_LABEL: usize = 52;
const PKEY_INDEX: usize = 56;

/// The longer form. The shorter is its start.
pub struct Header([u8; HeaderSize::WithPKeyIndex as usize]);

impl Header {
    /// The kernel makes no retries of its own with this header.
    pub fn new(agent: AgentId, peer: &Peer, timeout: Duration) -> Self {
        let milliseconds = i32::try_from(timeout.as_nanos().div_ceil(1_000_000));
        let mut header = Self([0; _]);
        header.put(AGENT, agent.0.to_ne_bytes());
        header.put(TIMEOUT_MS, milliseconds.unwrap_or(i32::MAX).to_ne_bytes());
        header.put(QP, peer.qp.to_be_bytes());
        header.put(QKEY, peer.qkey.to_be_bytes());
        header.put(LID, peer.lid.0.to_be_bytes());
        header.put(SL, [peer.sl.0]);
        header.put(PATH_BITS, [peer.path_bits]);
        header.put(PKEY_INDEX, peer.pkey_index.to_ne_bytes());
        if let Some(global) = &peer.global {
            header.put(HAS_GLOBAL_ROUTE, [1]);
            header.put(GID_INDEX, [global.gid_index]);
            header.put(HOP_LIMIT, [global.hop_limit]);
            header.put(TRAFFIC_CLASS, [global.traffic_class]);
            header.put(GID, global.gid.0);
            header.put(FLOW_LABEL, global.flow_label.to_be_bytes());
        }
        header
    }

    /// Fills `message` with this header and the MAD.
    pub fn frame(&self, size: HeaderSize, mad: &Mad, message: &mut Vec<u8>) {
        message.clear();
        message.extend_from_slice(&self.0[..size as usize]);
        message.extend_from_slice(mad.bytes());
    }

    /// The header of a message, and the bytes after it.
    pub fn split(size: HeaderSize, message: &[u8]) -> Option<(Self, &[u8])> {
        let (start, mad) = message.split_at_checked(size as usize)?;
        let mut header = Self([0; _]);
        header.0[..start.len()].copy_from_slice(start);
        Some((header, mad))
    }

    /// Whether this is one of our own packets, handed back because nothing answered it.
    pub fn is_returned(&self) -> bool {
        self.get(STATUS) != [0; 4]
    }

    /// The length of the whole message, even if only its start was read.
    pub fn message_length(&self) -> usize {
        u32::from_ne_bytes(self.get(LENGTH)) as usize
    }

    pub fn peer(&self) -> Peer {
        let qp = u32::from_be_bytes(self.get(QP));
        Peer {
            lid: Lid(u16::from_be_bytes(self.get(LID))),
            qp,
            // The kernel does not report the sender's Q_Key, yet a reply needs one.
            qkey: if qp == 0 { 0 } else { Peer::GSI_QKEY },
            sl: Sl(self.0[SL]),
            pkey_index: u16::from_ne_bytes(self.get(PKEY_INDEX)),
            path_bits: self.0[PATH_BITS],
            global: (self.0[HAS_GLOBAL_ROUTE] != 0).then(|| GlobalRoute {
                gid: Gid(self.get(GID)),
                gid_index: self.0[GID_INDEX],
                hop_limit: self.0[HOP_LIMIT],
                traffic_class: self.0[TRAFFIC_CLASS],
                flow_label: u32::from_be_bytes(self.get(FLOW_LABEL)),
            }),
        }
    }

    fn get<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }

    fn put<const N: usize>(&mut self, offset: usize, bytes: [u8; N]) {
        self.0[offset..offset + N].copy_from_slice(&bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{AttributeId, Class, Method};

    fn framed(size: HeaderSize, peer: Peer) -> Vec<u8> {
        let mad = Mad::new(Class::PERF, Method::GET, AttributeId(1), 0);
        let mut message = Vec::new();
        Header::new(AgentId(2), &peer, Duration::from_micros(1)).frame(size, &mad, &mut message);
        message
    }

    #[test]
    fn addresses_are_big_endian_and_the_rest_is_native() {
        let message = framed(HeaderSize::WithPKeyIndex, Peer::gsi(Lid(0x1234), Sl(5), 1));
        assert_eq!(message[..4], 2_u32.to_ne_bytes());
        assert_eq!(message[8..12], 1_u32.to_ne_bytes(), "a short wait must not become none");
        assert_eq!(message[20..32], [0, 0, 0, 1, 0x80, 1, 0, 0, 0x12, 0x34, 5, 0]);
        assert_eq!(message[56..58], 1_u16.to_ne_bytes());
        assert_eq!(message[64..66], [1, 4]);
    }

    #[test]
    fn the_short_header_lacks_only_the_pkey_index() {
        let global = GlobalRoute {
            gid: Gid([7; 16]),
            gid_index: 1,
            hop_limit: 64,
            traffic_class: 3,
            flow_label: 0xabcde,
        };
        let peer = Peer { path_bits: 2, global: Some(global), ..Peer::gsi(Lid(9), Sl(5), 1) };
        for (size, pkey_index) in [(HeaderSize::Short, 0), (HeaderSize::WithPKeyIndex, 1)] {
            let message = framed(size, peer);
            let (header, mad) = Header::split(size, &message).unwrap();
            assert_eq!((header.peer(), mad.len()), (Peer { pkey_index, ..peer }, Mad::SIZE));
        }
    }
}
