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

pub struct Page {
    /// A gzip stream that breaks off between two blocks.
    start: Arc<[u8]>,
    /// Of the text in `start`.
    checksum: Crc,
    collected: Instant,
}

impl Page {
    pub fn new(
        collected: Instant,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let deflate = DeflateEncoder::new(GZIP_HEADER.to_vec(), Compression::fast());
        let mut text = BufWriter::with_capacity(1 << 16, CrcWriter::new(deflate));
        render(&mut text)?;
        let text = text.into_inner()?;
        let mut checksum = Crc::new();
        checksum.combine(text.crc());
        Ok(Self { start: text.into_inner().flush_finish()?.into(), checksum, collected })
    }

    pub fn body(&self, encoding: Encoding, now: Instant) -> io::Result<Body> {
        let age = now.saturating_duration_since(self.collected).as_secs_f64();
        let mut text = CrcWriter::new(DeflateEncoder::new(Vec::new(), Compression::none()));
        let help = "Time since these values were collected.";
        exposition::single(&mut text, "exporter_sample_age_seconds", help, format!("{age:.3}"))?;

        let mut checksum = Crc::new();
        checksum.combine(&self.checksum);
        checksum.combine(text.crc());
        // One stream rather than a second gzip member, which some clients would ignore.
        let mut end = text.into_inner().finish()?;
        end.extend([checksum.sum(), checksum.amount()].into_iter().flat_map(u32::to_le_bytes));

        let length = self.start.len() + end.len();
        let gzip = Cursor::new(Arc::clone(&self.start)).chain(Cursor::new(end));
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
        let page = Page::new(collected, |out| out.write_all(lines.as_bytes())).unwrap();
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
