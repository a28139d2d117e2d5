//! An adapter of this host, as its driver describes it. Whatever it leaves unsaid is `None`.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::wire::sa::PathRate;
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
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("port", &self.number)?;
        map.serialize_entry("state", &self.state)?;
        map.serialize_entry("physical_state", &self.physical_state)?;
        map.serialize_entry("rate", &rate.and_then(NominalRate::link_rate))?;
        map.serialize_entry("rate_bits_per_second", &gigabits.map(|it| (it * 1e9) as u64))?;
        map.serialize_entry("lid", &self.lid.and_then(Lid::assigned))?;
        map.serialize_entry("lmc", &self.lmc)?;
        map.serialize_entry("sm_lid", &self.sm_lid.and_then(Lid::assigned))?;
        map.serialize_entry("capability_mask", &self.capability_mask)?;
        map.serialize_entry("gid", &self.gid)?;
        map.serialize_entry("port_guid", &self.guid())?;
        map.serialize_entry("link_layer", &self.link_layer)?;
        map.end()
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
    fn from(rate: Rate) -> Self {
        let gigabits = f64::from(PathRate::nominal_megabits(rate)) / 1000.0;
        Self(format!("{gigabits} Gb/sec ({}X {})", rate.width.lanes(), rate.speed))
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
