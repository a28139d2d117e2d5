//! The names of the kinds of data that can be collected beyond the topology.

use serde::Serialize;

/// Its name is stored in snapshots, and so never changes. `collect::kinds` says how each is read;
/// a constant here is needed only by a kind that a check or a format asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DataKind(pub &'static str);

impl DataKind {
    pub const UNICAST: Self = Self("unicast");
    pub const MULTICAST: Self = Self("multicast");
    pub const PKEYS: Self = Self("pkeys");
    pub const COUNTERS: Self = Self("counters");
    pub const SUBNET_MANAGERS: Self = Self("subnet_managers");
    pub const FIRMWARE: Self = Self("firmware");
    pub const PORT_EXTRAS: Self = Self("port_extras");
    pub const SL_TO_VL: Self = Self("sl_to_vl");
    pub const ARBITRATION: Self = Self("arbitration");
    pub const GUIDS: Self = Self("guids");
    pub const ADAPTIVE_ROUTING: Self = Self("adaptive_routing");
    pub const CABLES: Self = Self("cables");
    pub const HARDWARE: Self = Self("hardware");

    /// Those that snapshot format 1 had, in the order of its bits. A simulated fabric has them all.
    pub const ORIGINAL: [Self; 10] = [
        Self::UNICAST,
        Self::MULTICAST,
        Self::PKEYS,
        Self::COUNTERS,
        Self::SUBNET_MANAGERS,
        Self::FIRMWARE,
        Self::PORT_EXTRAS,
        Self::SL_TO_VL,
        Self::ARBITRATION,
        Self::GUIDS,
    ];

    /// Whether it is read from NVIDIA's registers.
    pub fn is_registers(self) -> bool {
        self == Self::CABLES || self == Self::HARDWARE
    }
}

/// Kinds by name. Those of a file may include some that only a later release knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DataKinds(pub Vec<String>);

impl DataKinds {
    pub fn contains(&self, kind: DataKind) -> bool {
        self.0.iter().any(|name| name == kind.0)
    }

    pub fn insert(&mut self, kind: DataKind) {
        if !self.contains(kind) {
            self.0.push(kind.0.to_owned());
        }
    }

    pub fn remove(&mut self, kind: DataKind) {
        self.0.retain(|name| name != kind.0);
    }
}

impl FromIterator<DataKind> for DataKinds {
    fn from_iter<I: IntoIterator<Item = DataKind>>(kinds: I) -> Self {
        Self(kinds.into_iter().map(|kind| kind.0.to_owned()).collect())
    }
}
