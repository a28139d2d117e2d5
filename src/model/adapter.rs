//! An adapter of this host, as its driver describes it. Whatever it leaves unsaid is `None`.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::wire::smp::{NodeType, PhysicalState, PortState};
use crate::wire::{Gid, Guid, Lid, PortNumber, Rate, Speed};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Adapter {
    pub name: String,
    pub node_type: Option<NodeType>,
    pub model: Option<String>,
    pub firmware_version: Option<String>,
    pub hardware_version: Option<String>,
    pub node_guid: Option<Guid>,
    pub system_guid: Option<Guid>,
    pub ports: Vec<AdapterPort>,
}

impl Adapter {
    pub fn port(&self, number: PortNumber) -> Option<&AdapterPort> {
        self.ports.iter().find(|port| port.number == number)
    }
}

#[derive(Clone, Debug, Default)]
pub struct AdapterPort {
    pub number: PortNumber,
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    pub rate: Option<NominalRate>,
    pub lid: Option<Lid>,
    pub lmc: Option<u8>,
    pub sm_lid: Option<Lid>,
    pub capability_mask: Option<u32>,
    pub gid: Option<Gid>,
    /// Kernels that know only InfiniBand do not say.
    pub link_layer: Option<String>,
}

impl AdapterPort {
    pub fn guid(&self) -> Option<Guid> {
        self.gid.map(Gid::guid)
    }
}

impl Serialize for AdapterPort {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rate = self.rate.as_ref();
        let gigabits = rate.and_then(NominalRate::gigabits_per_second);
        json!({
            "port": self.number,
            "state": self.state,
            "physical_state": self.physical_state,
            "rate": rate.and_then(NominalRate::link_rate),
            "rate_bits_per_second": gigabits.map(|gigabits| (gigabits * 1e9) as u64),
            "lid": self.lid.and_then(Lid::assigned),
            "lmc": self.lmc,
            "sm_lid": self.sm_lid.and_then(Lid::assigned),
            "capability_mask": self.capability_mask,
            "gid": self.gid,
            "port_guid": self.guid(),
            "link_layer": self.link_layer,
        })
        .serialize(serializer)
    }
}

/// A rate in the kernel's words, as in `200 Gb/sec (4X HDR)`. It stays text, since the kernel may
/// know speeds that we do not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NominalRate(pub String);

impl NominalRate {
    pub fn gigabits_per_second(&self) -> Option<f64> {
        self.0.split(' ').next()?.parse().ok()
    }

    pub fn link_rate(&self) -> Option<Rate> {
        let inner = self.0.split_once('(')?.1.split_once(')')?.0;
        // Older kernels leave the slowest speed unnamed.
        inner.parse().or_else(|_| format!("{inner}{}", Speed::Sdr).parse()).ok()
    }
}

impl From<Rate> for NominalRate {
    fn from(Rate { width, speed }: Rate) -> Self {
        let per_lane = match speed {
            Speed::Sdr => 2.5,
            Speed::Ddr => 5.0,
            Speed::Qdr | Speed::Fdr10 => 10.0,
            Speed::Fdr => 14.0,
            Speed::Edr => 25.0,
            Speed::Hdr => 50.0,
            Speed::Ndr => 100.0,
            Speed::Xdr => 200.0,
        };
        let lanes = width.lanes();
        Self(format!("{} Gb/sec ({lanes}X {speed})", per_lane * f64::from(lanes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_written_and_read_in_the_kernels_words() {
        for (rate, text) in [("1xSDR", "2.5 Gb/sec (1X SDR)"), ("4xFDR10", "40 Gb/sec (4X FDR10)")]
        {
            let rate: Rate = rate.parse().unwrap();
            assert_eq!(NominalRate::from(rate).0, text);
            assert_eq!(NominalRate::from(rate).link_rate(), Some(rate));
        }
        assert_eq!(NominalRate("10 Gb/sec (4X)".into()).link_rate(), "4xSDR".parse().ok());
    }

    #[test]
    fn a_speed_of_the_future_still_has_its_figure() {
        let rate = NominalRate("1600 Gb/sec (4X GDR)".into());
        assert_eq!((rate.gigabits_per_second(), rate.link_rate()), (Some(1600.0), None));
    }
}
