//! A count in the legacy tool's round figures.

use std::io::{self, Write};

use crate::model::Counter;

/// Such as `7.312KB` for 1872 words, and `26.000` for 26 packets.
pub struct Amount(pub Counter, pub u64);

impl Amount {
    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        const PREFIXES: [&str; 7] = ["", "K", "M", "G", "T", "P", "E"];
        let Self(counter, count) = self;
        let is_data = matches!(counter, Counter::TransmitDataWords | Counter::ReceiveDataWords);
        let (unit, size) = if is_data { ("B", Counter::WORD_BYTES) } else { ("", 1) };

        // Single precision, since scripts have seen its roundings.
        let mut power = count.max(1).ilog2() / 10;
        let mut scaled = count as f32 * size as f32 / (1_u64 << (10 * power)) as f32;
        if scaled > 1024.0 {
            (scaled, power) = (scaled / 1024.0, power + 1);
        }
        // The product is exact, so this equals `{:.3}`, which is several times slower.
        let thousandths = (f64::from(scaled) * 1000.0).round_ties_even() as u32;
        let [mut whole, mut padded] = [itoa::Buffer::new(); 2];
        let (whole, fraction) =
            (whole.format(thousandths / 1000), &padded.format(1000 + thousandths % 1000)[1..]);
        [whole, ".", fraction, PREFIXES[power as usize], unit]
            .iter()
            .try_for_each(|piece| out.write_all(piece.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_bytes_and_ties_go_to_even() {
        let text = |amount: Amount| {
            let mut out = Vec::new();
            amount.write(&mut out).unwrap();
            String::from_utf8(out).unwrap()
        };
        let data = |words| text(Amount(Counter::ReceiveDataWords, words));
        assert_eq!(
            [0, 256, 257, 1872, 1944, u64::MAX].map(data),
            ["0.000B", "1024.000B", "1.004KB", "7.312KB", "7.594KB", "64.000EB"]
        );
        let packets = |count| text(Amount(Counter::ReceivePackets, count));
        assert_eq!([1023, 1024, u32::MAX.into()].map(packets), ["1023.000", "1.000K", "4.000G"]);
    }
}
