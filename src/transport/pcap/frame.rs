//! Dressing a MAD as the packets that carried it, in a pcap file of ERF records.
//!
//! The device shows only the MAD and its addresses, so the rest is made up: the default P_Key,
//! sequence number 0 and checksums of 0.

use std::io;
use std::time::SystemTime;

use byteorder::{BE, ByteOrder, LE, WriteBytesExt};

use crate::wire::{Mad, Peer};

const LINK_TYPE_ERF: u32 = 197;
const ERF_HEADER: usize = 16;
/// The local route, base transport and datagram headers, the MAD, and the invariant checksum.
const COUNTED_BYTES: usize = 8 + 12 + 8 + Mad::SIZE + 4;
/// With the variant checksum.
const PACKET: usize = COUNTED_BYTES + 2;

pub fn write_file_header(out: &mut Vec<u8>) -> io::Result<()> {
    const MAGIC: u32 = 0xa1b2_c3d4;
    const VERSION_2_4: u32 = 4 << 16 | 2;
    const LONGEST_RECORD: u32 = 65535;
    let words = [MAGIC, VERSION_2_4, 0, 0, LONGEST_RECORD, LINK_TYPE_ERF];
    words.into_iter().try_for_each(|word| out.write_u32::<LE>(word))
}

/// A record for each packet of a message that passes now.
pub fn write_records(out: &mut Vec<u8>, from: Peer, to: Peer, mad: &Mad) -> io::Result<()> {
    for segment in segments(mad) {
        write_record_headers(out)?;
        write_packet_headers(out, from, to, mad.class().is_smp())?;
        out.extend(segment);
        out.extend([0; 6]);
    }
    Ok(())
}

fn write_record_headers(out: &mut Vec<u8>) -> io::Result<()> {
    const INFINIBAND: u8 = 21;
    const VARYING_LENGTH: u8 = 4;
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let (seconds, length) = (time.as_secs() as u32, (ERF_HEADER + PACKET) as u32);
    let fraction = ((u64::from(time.subsec_nanos()) << 32) / 1_000_000_000) as u32;
    let pcap = [seconds, time.subsec_micros(), length, length];
    pcap.into_iter().chain([fraction, seconds]).try_for_each(|word| out.write_u32::<LE>(word))?;
    out.extend([INFINIBAND, VARYING_LENGTH]);
    [length as u16, 0, PACKET as u16].into_iter().try_for_each(|half| out.write_u16::<BE>(half))
}

fn write_packet_headers(out: &mut Vec<u8>, from: Peer, to: Peer, is_smp: bool) -> io::Result<()> {
    const TRANSPORT_FOLLOWS: u32 = 2;
    const DATAGRAM_SEND: u32 = 0x64;
    const DEFAULT_PKEY: u32 = 0xffff;
    let (virtual_lane, sl) = (if is_smp { 15 } else { 0 }, u32::from(to.sl.0 & 0xf));
    let words = [
        virtual_lane << 28 | sl << 20 | TRANSPORT_FOLLOWS << 16 | u32::from(to.lid.0),
        (COUNTED_BYTES as u32 / 4) << 16 | u32::from(from.lid.0),
        DATAGRAM_SEND << 24 | DEFAULT_PKEY,
        to.qp,
        0,
        to.qkey,
        from.qp,
    ];
    words.into_iter().try_for_each(|word| out.write_u32::<BE>(word))
}

/// Cuts an RMPP message, which the kernel hands over whole, back into its segments.
fn segments(mad: &Mad) -> Vec<[u8; Mad::SIZE]> {
    const VERSION_AND_TYPE: std::ops::Range<usize> = 24..26;
    const VERSION_1_DATA: [u8; 2] = [1, 1];
    const FLAGS: usize = 26;
    const NUMBER_AND_LENGTH: std::ops::Range<usize> = 28..36;
    const FIRST: u8 = 2;
    const LAST: u8 = 4;
    let padded = |bytes: &[u8]| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    if !mad.is_rmpp() || mad.payload().is_empty() {
        return vec![padded(mad.bytes())];
    }

    let headers = &mad.bytes()[..mad.class().payload_offset()];
    let pieces = mad.payload().chunks(Mad::SIZE - headers.len());
    // The class's own header is repeated in each segment, and counts as payload each time.
    let (count, class_header) = (pieces.len(), headers.len() - NUMBER_AND_LENGTH.end);
    let segment = |(number, piece): (usize, &[u8])| {
        let (position, length) = match (number == 1, number == count) {
            (true, true) => (FIRST | LAST, class_header + piece.len()),
            (true, false) => (FIRST, count * class_header + mad.payload().len()),
            (false, true) => (LAST, class_header + piece.len()),
            (false, false) => (0, 0),
        };
        let mut segment = padded(&[headers, piece].concat());
        segment[VERSION_AND_TYPE].copy_from_slice(&VERSION_1_DATA);
        segment[FLAGS] = segment[FLAGS] & !(FIRST | LAST) | position;
        BE::write_u32_into(&[number as u32, length as u32], &mut segment[NUMBER_AND_LENGTH]);
        segment
    };
    (1..).zip(pieces).map(segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{AttributeId, Class, Method};

    #[test]
    fn a_long_table_is_cut_into_numbered_segments() {
        let table: Vec<u8> = (0..=255).cycle().take(448).collect();
        let mut mad = Mad::new(Class::SA, Method::GET_TABLE.response(), AttributeId(0x11), 0);
        mad.set_rmpp_payload(&table);
        let segments = segments(&mad);
        let rmpp: Vec<_> = segments.iter().map(|bytes| (bytes[26], &bytes[28..36])).collect();
        assert_eq!(
            rmpp,
            [
                (3, &[0, 0, 0, 1, 0, 0, 0x01, 0xfc][..]),
                (1, &[0, 0, 0, 2, 0, 0, 0, 0]),
                (5, &[0, 0, 0, 3, 0, 0, 0, 68]),
            ]
        );
        let data: Vec<u8> = segments.iter().flat_map(|bytes| bytes[56..].to_vec()).collect();
        assert_eq!(data[..table.len()], table);
    }
}
