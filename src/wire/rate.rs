//! Link widths and speeds.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// The number of lanes, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    X1 = 1,
    X2 = 2,
    X4 = 4,
    X8 = 8,
    X12 = 12,
}

impl Width {
    /// In the order of their bits in PortInfo.
    pub const BY_BIT: [Self; 5] = [Self::X1, Self::X4, Self::X8, Self::X12, Self::X2];

    pub fn lanes(self) -> u8 {
        self as u8
    }

    /// Its bit in PortInfo's width fields.
    pub fn bit(self) -> u8 {
        1 << Self::BY_BIT.iter().take_while(|&&width| width != self).count()
    }

    /// The widths that a mask holds.
    pub fn in_mask(mask: u8) -> impl Iterator<Item = Self> {
        Self::BY_BIT.into_iter().filter(move |width| mask & width.bit() != 0)
    }

    /// The width that LinkWidthActive stands for.
    pub fn from_bit(bit: u8) -> Option<Self> {
        Self::BY_BIT.into_iter().find(|width| width.bit() == bit)
    }
}

/// As in `4x`.
impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x", self.lanes())
    }
}

/// A lane's speed, slowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Speed {
    Sdr,
    Ddr,
    Qdr,
    Fdr10,
    Fdr,
    Edr,
    Hdr,
    Ndr,
    Xdr,
}

impl Speed {
    pub const ALL: [Self; 9] = [
        Self::Sdr,
        Self::Ddr,
        Self::Qdr,
        Self::Fdr10,
        Self::Fdr,
        Self::Edr,
        Self::Hdr,
        Self::Ndr,
        Self::Xdr,
    ];
    /// Their bits in PortInfo's LinkSpeed fields.
    pub const BASIC: [(u8, Self); 3] = [(1, Self::Sdr), (2, Self::Ddr), (4, Self::Qdr)];
    /// Their bits in [`ExtendedSpeeds`](super::smp::ExtendedSpeeds).
    pub const EXTENDED: [(u8, Self); 5] =
        [(1, Self::Fdr), (2, Self::Edr), (4, Self::Hdr), (8, Self::Ndr), (32, Self::Xdr)];

    /// The name, and a lane's signalling and data rates in bits a second.
    fn facts(self) -> (&'static str, u64, u64) {
        const M: u64 = 1_000_000;
        match self {
            Self::Sdr => ("SDR", 2_500 * M, 2_000 * M),
            Self::Ddr => ("DDR", 5_000 * M, 4_000 * M),
            Self::Qdr => ("QDR", 10_000 * M, 8_000 * M),
            Self::Fdr10 => ("FDR10", 10_312_500_000, 10_000 * M),
            Self::Fdr => ("FDR", 14_062_500_000, 13_640 * M),
            Self::Edr => ("EDR", 25_781_250_000, 25_000 * M),
            Self::Hdr => ("HDR", 53_125 * M, 50_000 * M),
            Self::Ndr => ("NDR", 106_250 * M, 100_000 * M),
            Self::Xdr => ("XDR", 212_500 * M, 200_000 * M),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|speed| speed.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A link's width and speed, written `4xHDR`, in JSON too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rate {
    pub width: Width,
    pub speed: Speed,
}

impl Rate {
    pub fn signalling_bits_per_second(self) -> u64 {
        self.speed.facts().1 * u64::from(self.width.lanes())
    }

    pub fn data_bits_per_second(self) -> u64 {
        self.speed.facts().2 * u64::from(self.width.lanes())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a rate such as 4xHDR")]
pub struct NotARate(String);

impl FromStr for Rate {
    type Err = NotARate;

    fn from_str(text: &str) -> Result<Self, NotARate> {
        let parse = || {
            let (lanes, speed) = text.trim().split_once(['x', 'X'])?;
            let lanes: u8 = lanes.parse().ok()?;
            let width = Width::BY_BIT.into_iter().find(|width| width.lanes() == lanes)?;
            Some(Self { width, speed: Speed::from_name(speed.trim())? })
        };
        parse().ok_or_else(|| NotARate(text.to_owned()))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.width, self.speed))
    }
}

impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_read_back() {
        for text in ["1xSDR", "4xFDR10", "2xHDR", "12xXDR"] {
            assert_eq!(text.to_lowercase().parse::<Rate>().unwrap().to_string(), text);
        }
        assert!("3xHDR".parse::<Rate>().is_err());
        assert_eq!("4xHDR".parse::<Rate>().unwrap().data_bits_per_second(), 200_000_000_000);
    }
}
