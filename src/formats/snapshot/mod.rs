//! The file that `ibdiag snapshot` writes. `docs/snapshots.md` gives its layout.
//!
//! Version 2 frames each section with its name and length. Version 1 has the first six, bare.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, BufReader, Read, Write};

use byteorder::{BE, ReadBytesExt, WriteBytesExt};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use super::limits::{Quota, SNAPSHOT_BODY_BYTES, TooLarge};
use crate::model::Snapshot;

/// As in PNG, the last four bytes show whether a transfer has altered line ends.
const MAGIC: &[u8; 16] = b"\x89ibdiag-snap\r\n\x1a\n";
const NAME_LENGTH: usize = 12;
const VERSION: u32 = 2;
const BODY_BYTES: Quota = Quota::of(SNAPSHOT_BODY_BYTES, "bytes when unpacked");

/// The sections of the body, in the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    About,
    Topology,
    Unicast,
    Multicast,
    Counters,
    Answers,
    Labels,
    Movements,
    UnknownCounters,
}

const SECTIONS: [(Section, &str); 9] = [
    (Section::About, "about"),
    (Section::Topology, "topology"),
    (Section::Unicast, "unicast"),
    (Section::Multicast, "multicast"),
    (Section::Counters, "counters"),
    (Section::Answers, "answers"),
    (Section::Labels, "labels"),
    (Section::Movements, "movements"),
    (Section::UnknownCounters, "unknown_counters"),
];
const SECTIONS_OF_VERSION_1: usize = 6;

/// Version 1 left these bits zero, so they are stored set where the facts are lacking.
const INVERTED_FACTS: u8 = 0xf0;

/// The tags of [`Answer`](crate::model::Answer)'s variants.
const GIVEN: u8 = 0;
const REFUSED: u8 = 1;
const SILENT: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the snapshot has been altered as if it were text; copy it again as a binary file")]
    Mangled,
    #[error(
        "it is a snapshot of format version {0}, and this ibdiag reads up to {VERSION}; use a newer ibdiag"
    )]
    Newer(u32),
    #[error("the snapshot is truncated")]
    Truncated,
    #[error("the snapshot is corrupt: {0}")]
    Corrupt(String),
    #[error("the snapshot contradicts itself: {0}")]
    Contradictory(String),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            _ => Self::Corrupt(error.to_string()),
        }
    }
}

/// True also of one that is damaged, as long as its start can be recognised.
pub fn is_snapshot(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(NAME_LENGTH)];
    !start.is_empty() && MAGIC.starts_with(start)
}

pub fn write(snapshot: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let body = encode::body(snapshot);
    // The tables of `--full` grow with the square of a switch's ports, and might not read back.
    let answers = Quota::ANSWERS.check(snapshot.answers.iter().count());
    answers.and(BODY_BYTES.check(body.len())).map_err(io::Error::other)?;
    pack(&body, out)
}

fn pack(body: &[u8], out: &mut dyn Write) -> io::Result<()> {
    out.write_all(MAGIC)?;
    out.write_u32::<BE>(VERSION)?;
    out.write_u64::<BE>(body.len() as u64)?;
    let mut packer = GzEncoder::new(out, Compression::new(3));
    packer.write_all(body)?;
    packer.try_finish()
}

/// The body is decoded as it is unpacked, so a file that claims too much is refused at that point.
pub fn read(mut bytes: &[u8]) -> Result<Snapshot, Error> {
    let (version, length) = read_header(&mut bytes)?;
    // The spare byte makes the unpacker reach its checksum, or show that the body is longer.
    let mut body = BufReader::with_capacity(1 << 16, GzDecoder::new(&mut bytes).take(length + 1));
    let decoded = decode::body(&mut body, version).map_err(|error| match error {
        // Damage usually shows as nonsense before the checksum can tell.
        Error::Contradictory(_) => {
            io::copy(&mut body, &mut io::sink()).map_or_else(Error::from, |_| error)
        }
        other => other,
    })?;
    let is_at_end = body.fill_buf()?.is_empty() && body.get_ref().limit() == 1;
    if !is_at_end || !bytes.is_empty() {
        return Err(Error::Corrupt("it does not end where it says".into()));
    }
    Ok(decoded)
}

/// Returns the format's version, and the length of the body.
fn read_header(bytes: &mut &[u8]) -> Result<(u32, u64), Error> {
    let mut magic = [0; MAGIC.len()];
    bytes.read_exact(&mut magic)?;
    if magic != *MAGIC {
        return Err(Error::Mangled);
    }
    let version = match bytes.read_u32::<BE>()? {
        0 => return Err(Error::Corrupt("its format version is 0".into())),
        known @ 1..=VERSION => known,
        newer => return Err(Error::Newer(newer)),
    };
    let length = bytes.read_u64::<BE>()?;
    BODY_BYTES.check(length.try_into().unwrap_or(usize::MAX))?;
    Ok((version, length))
}
