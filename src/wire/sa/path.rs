//! The path between two ports.

use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use super::Record;
use crate::wire::smp::Mtu;
use crate::wire::{Gid, Guid, Lid, PKey, Rate, Sl, Speed};

code! {
    /// How a path's or a group's value must compare with the one in a query.
    pub enum Selector else "selector {}" {
        GreaterThan = 0 => "greater than",
        LessThan = 1 => "less than",
        Exactly = 2 => "exactly",
        Best = 3 => "the best there is",
    }
}

impl Selector {
    /// Whether a value that compares so with the one asked for will do.
    pub fn accepts(self, found: Ordering) -> bool {
        match self {
            Self::GreaterThan => found.is_gt(),
            Self::LessThan => found.is_lt(),
            Self::Exactly => found.is_eq(),
            Self::Best | Self::Unknown(_) => true,
        }
    }
}

/// The code of a nominal rate. The codes are in no order. In JSON it is in gigabits a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathRate(pub u8);

numeric_field!(PathRate, |raw| PathRate(raw as u8), |rate| rate.0.into());

impl PathRate {
    const FIRST_CODE: u8 = 2;
    const MEGABITS: [u32; 24] = [
        2_500, 10_000, 30_000, 5_000, 20_000, 40_000, 60_000, 80_000, 120_000, 14_000, 56_000,
        112_000, 168_000, 25_000, 100_000, 200_000, 300_000, 28_000, 50_000, 400_000, 600_000,
        800_000, 1_200_000, 1_600_000,
    ];

    /// `None` for a code that means nothing.
    pub fn megabits(self) -> Option<u32> {
        Self::MEGABITS.get(usize::from(self.0.checked_sub(Self::FIRST_CODE)?)).copied()
    }

    /// The fastest rate that is no faster than this.
    pub fn at_most(megabits: u32) -> Option<Self> {
        let codes = (Self::FIRST_CODE..).zip(Self::MEGABITS);
        let fitting = codes.filter(|&(_, rate)| rate <= megabits);
        fitting.max_by_key(|&(_, rate)| rate).map(|(code, _)| Self(code))
    }

    /// The nominal rate of a link, in megabits a second.
    pub fn nominal_megabits(link: Rate) -> u32 {
        let lane = match link.speed {
            Speed::Sdr => 2_500,
            Speed::Ddr => 5_000,
            Speed::Qdr | Speed::Fdr10 => 10_000,
            Speed::Fdr => 14_000,
            Speed::Edr => 25_000,
            Speed::Hdr => 50_000,
            Speed::Ndr => 100_000,
            Speed::Xdr => 200_000,
        };
        lane * u32::from(link.width.lanes())
    }
}

impl Serialize for PathRate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.megabits().map(|megabits| f64::from(megabits) / 1000.0).serialize(serializer)
    }
}

attribute! {
    pub struct PathRecord[64] = SA, 0x35 {
        service_id: Guid = 0, 64;
        destination_gid: Gid = 64, 128;
        source_gid: Gid = 192, 128;
        destination_lid: Lid = 320, 16;
        source_lid: Lid = 336, 16;
        raw_traffic: bool = 352, 1;
        flow_label: u32 = 356, 20;
        hop_limit: u8 = 376, 8;
        traffic_class: u8 = 384, 8;
        reversible: bool = 392, 1;
        /// In a query, the most paths wanted between each pair of ports.
        path_count: u8 = 393, 7;
        pkey: PKey = 400, 16;
        qos_class: u16 = 416, 12;
        sl: Sl = 428, 4;
        mtu_selector: Selector = 432, 2;
        mtu_bytes: Mtu = 434, 6;
        rate_selector: Selector = 440, 2;
        rate_gbps: PathRate = 442, 6;
        packet_life_selector: Selector = 448, 2;
        /// A packet lives for 4.096 µs times two to this power.
        packet_life: u8 = 450, 6;
        preference: u8 = 456, 8;
    }
}

impl Record for PathRecord {
    const COMPONENTS: &[usize] =
        &[32, 32, 128, 128, 16, 16, 1, 3, 20, 8, 8, 1, 7, 16, 12, 4, 2, 6, 2, 6, 2, 6, 8, 48];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_has_the_code_of_its_nominal_rate() {
        let code =
            |link: &str| PathRate::at_most(PathRate::nominal_megabits(link.parse().unwrap()));
        let links = ["1xSDR", "4xFDR10", "4xFDR", "2xHDR", "4xNDR"];
        assert_eq!(links.map(code), [2, 7, 12, 16, 21].map(|code| Some(PathRate(code))));
        assert_eq!([0, 1, 63].map(|code| PathRate(code).megabits()), [None; 3]);
    }
}
