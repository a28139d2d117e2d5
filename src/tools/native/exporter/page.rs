//! A collection's metrics, ready to send.
//!
//! They are kept compressed, at a twentieth of their size, so that slow clients can pin little
//! memory. Only the sample's age is added for each scrape.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::sync::Arc;
use std::time::Instant;

use flate2::bufread::GzDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc, CrcWriter};

use super::exposition;

/// Deflate, with no name and no time.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

pub struct Body {
    pub length: usize,
    pub bytes: Box<dyn Read + Send>,
}

/// Some whole metrics, as deflate blocks that any others may precede and follow.
#[derive(Clone, Default)]
pub struct Section {
    blocks: Arc<[u8]>,
    /// Of its text.
    checksum: Arc<Crc>,
}

impl Section {
    pub fn new(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let deflate = DeflateEncoder::new(Vec::new(), Compression::fast());
        let mut text = BufWriter::with_capacity(1 << 16, CrcWriter::new(deflate));
        render(&mut text)?;
        let text = text.into_inner()?;
        let mut checksum = Crc::new();
        checksum.combine(text.crc());
        Ok(Self { blocks: text.into_inner().flush_finish()?.into(), checksum: checksum.into() })
    }
}

#[derive(Clone)]
pub struct Page {
    pub collected: Instant,
    pub counters: Section,
    /// It changes seldom, and so is not written anew for each collection.
    pub sensors: Section,
}

impl Page {
    pub fn body(&self, encoding: Encoding, now: Instant) -> io::Result<Body> {
        let age = now.saturating_duration_since(self.collected).as_secs_f64();
        let mut text = CrcWriter::new(DeflateEncoder::new(Vec::new(), Compression::none()));
        let help = "Time since these values were collected.";
        exposition::single(&mut text, "exporter_sample_age_seconds", help, format!("{age:.3}"))?;

        let mut checksum = Crc::new();
        checksum.combine(&self.counters.checksum);
        checksum.combine(&self.sensors.checksum);
        checksum.combine(text.crc());
        // One stream rather than a second gzip member, which some clients would ignore.
        let mut end = text.into_inner().finish()?;
        end.extend([checksum.sum(), checksum.amount()].into_iter().flat_map(u32::to_le_bytes));

        let [counters, sensors] = [&self.counters, &self.sensors].map(|it| Arc::clone(&it.blocks));
        let length = GZIP_HEADER.len() + counters.len() + sensors.len() + end.len();
        let gzip = (Cursor::new(GZIP_HEADER).chain(Cursor::new(counters)))
            .chain(Cursor::new(sensors))
            .chain(Cursor::new(end));
        Ok(match encoding {
            Encoding::Gzip => Body { length, bytes: Box::new(gzip) },
            Encoding::Plain => {
                Body { length: checksum.amount() as usize, bytes: Box::new(GzDecoder::new(gzip)) }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn both_encodings_hold_the_metrics_and_their_age() {
        let lines: String = (0..20_000).map(|index| format!("metric {index}\n")).collect();
        let collected = Instant::now();
        let [counters, sensors] = <[_; 2]>::from(lines.split_at(100_000))
            .map(|text| Section::new(|out| out.write_all(text.as_bytes())).unwrap());
        let page = Page { collected, counters, sensors };
        let [plain, gzip] = [Encoding::Plain, Encoding::Gzip].map(|encoding| {
            let mut body = page.body(encoding, collected + Duration::from_millis(2500)).unwrap();
            let mut bytes = Vec::new();
            assert_eq!(body.bytes.read_to_end(&mut bytes).unwrap(), body.length);
            bytes
        });
        let text = io::read_to_string(GzDecoder::new(&gzip[..])).unwrap();
        assert_eq!(text.as_bytes(), plain);
        assert!(text.starts_with(&lines));
        assert!(text.ends_with("\ninfiniband_exporter_sample_age_seconds 2.500\n"));
    }
}
