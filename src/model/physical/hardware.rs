//! The box or card around a chip.

use std::fmt;

use serde::Serialize;

use super::{Celsius, Gauge, device_text};
use crate::model::{NodeId, PortId, Snapshot};
use crate::wire::vendor::registers::{
    FanAlarms, FanMap, FanSpeed, PcieInfo, PowerSupplies, SupplyInfo, SystemInfo, TemperatureSensor,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Hardware {
    pub product: Option<String>,
    pub part_number: Option<String>,
    pub serial_number: Option<String>,
    pub revision: Option<String>,
    /// The chip's first.
    pub sensors: Option<Vec<Sensor>>,
    /// Empty if the device has none of its own, as in a chassis.
    pub fans: Option<Vec<Fan>>,
    /// Likewise.
    pub supplies: Option<Vec<Supply>>,
    pub pcie: Option<Pcie>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sensor {
    /// The chip is 0.
    pub sensor: u32,
    pub name: Option<String>,
    pub temperature_celsius: Gauge<Celsius>,
    pub peak_celsius: Option<Celsius>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Fan {
    /// Its tachometer. A fan unit with two rotors has two.
    pub fan: u8,
    pub rpm: Option<u16>,
    /// By the firmware's own limits.
    pub state: Option<FanState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FanState {
    Ok,
    TooSlow,
    TooFast,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Supply {
    /// From 0.
    pub supply: u8,
    pub is_present: bool,
    pub has_power: bool,
    pub is_fan_ok: Option<bool>,
    pub watts: Option<u16>,
    pub part_number: Option<String>,
    pub serial_number: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pcie {
    pub active: PcieRate,
    /// The best that the adapter can do.
    pub capable: Option<PcieRate>,
    /// The best that its slot can do.
    pub slot_generation: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct PcieRate {
    pub generation: u8,
    pub lanes: u8,
}

impl Snapshot {
    /// What a device's registers said. It is all `None` if they were not read.
    pub fn hardware(&self, node: NodeId) -> Hardware {
        let agent = self.topology.main_port(node);
        let system = self.answers.get::<SystemInfo>(agent, 0).unwrap_or_default();
        let sensors = self.answers.blocks::<TemperatureSensor>(agent);
        let sensors: Vec<_> =
            sensors.filter_map(|(index, answer)| Sensor::new(index, &answer.layout()?)).collect();
        Hardware {
            product: device_text(&system.product()),
            part_number: device_text(&system.part_number()),
            serial_number: device_text(&system.serial_number()),
            revision: device_text(&system.revision()),
            sensors: (!sensors.is_empty()).then_some(sensors),
            fans: self.fans(agent),
            supplies: self.answers.get(agent, 0).map(|all| Supply::all(&all)),
            pcie: self.answers.get(agent, 0).and_then(|info| Pcie::new(&info)),
        }
    }

    fn fans(&self, agent: PortId) -> Option<Vec<Fan>> {
        let alarms = self.answers.get::<FanAlarms>(agent, 0);
        let fan = |fan: u8| Fan {
            fan,
            rpm: self.answers.get::<FanSpeed>(agent, fan.into()).map(|speed| speed.rpm()),
            state: alarms.map(|alarms| FanState::of(&alarms, fan)),
        };
        Some(self.answers.get::<FanMap>(agent, 0)?.fans().map(fan).collect())
    }
}

impl Hardware {
    /// Whether the device told nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn chip(&self) -> Option<&Sensor> {
        self.sensors.iter().flatten().find(|it| it.is_chip())
    }
}

impl Sensor {
    /// A sensor that is not fitted reads zero.
    fn new(sensor: u32, register: &TemperatureSensor) -> Option<Self> {
        let celsius = |raw: u16| (raw != 0).then(|| Celsius(f64::from(raw.cast_signed()) / 8.0));
        let (value, high) = (celsius(register.temperature())?, celsius(register.high_limit()));
        Some(Self {
            sensor,
            name: device_text(&register.name()),
            temperature_celsius: Gauge { value, low: None, high },
            peak_celsius: celsius(register.peak()),
        })
    }

    pub fn is_chip(&self) -> bool {
        self.sensor == TemperatureSensor::CHIP
    }
}

impl FanState {
    fn of(alarms: &FanAlarms, fan: u8) -> Self {
        if alarms.too_slow() >> fan & 1 != 0 {
            Self::TooSlow
        } else if alarms.too_fast() >> fan & 1 != 0 {
            Self::TooFast
        } else {
            Self::Ok
        }
    }
}

impl Supply {
    fn all(register: &PowerSupplies) -> Vec<Self> {
        let all = register.supplies();
        if all == [SupplyInfo::default(); 2] {
            return Vec::new();
        }
        (0..).zip(&all).map(|(supply, info)| Self::new(supply, info)).collect()
    }

    fn new(supply: u8, info: &SupplyInfo) -> Self {
        let fan = Some(info.fan_state()).filter(|&state| state != SupplyInfo::FAN_UNKNOWN);
        Self {
            supply,
            is_present: info.presence() == SupplyInfo::PRESENT,
            has_power: info.dc_state() == SupplyInfo::DC_GOOD,
            is_fan_ok: fan.map(|state| state == SupplyInfo::FAN_GOOD),
            // Managed switches give zero for a supply that works.
            watts: Some(info.watts()).filter(|&watts| watts > 0),
            part_number: device_text(&info.part_number()),
            serial_number: device_text(&info.serial_number()),
        }
    }
}

impl Pcie {
    fn new(info: &PcieInfo) -> Option<Self> {
        Some(Self {
            active: PcieRate::new(info.speed_active(), info.lanes_active())?,
            capable: PcieRate::new(info.speed_enabled(), info.lanes_enabled()),
            slot_generation: generation(info.peer_speed()),
        })
    }

    /// What the adapter and its slot can both do, if the link has trained to less.
    pub fn missed_best(&self) -> Option<PcieRate> {
        let PcieRate { generation, lanes } = self.capable?;
        let generation = generation.min(self.slot_generation.unwrap_or(generation));
        let is_short = self.active.generation < generation || self.active.lanes < lanes;
        is_short.then_some(PcieRate { generation, lanes })
    }
}

impl PcieRate {
    fn new(speeds: u16, lanes: u8) -> Option<Self> {
        (lanes > 0).then_some(Self { generation: generation(speeds)?, lanes })
    }

    /// In each direction, before the overhead of its packets.
    pub fn bits_per_second(self) -> u64 {
        const LANE_MEGABITS: [u64; 6] = [2_000, 4_000, 7_877, 15_754, 31_508, 60_500];
        let lane = LANE_MEGABITS.get(usize::from(self.generation) - 1).unwrap_or(&0);
        lane * 1_000_000 * u64::from(self.lanes)
    }
}

/// As in `Gen4 x16`.
impl fmt::Display for PcieRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gen{} x{}", self.generation, self.lanes)
    }
}

/// The highest in a mask of speeds.
fn generation(speeds: u16) -> Option<u8> {
    let index = PcieInfo::GENERATIONS.iter().rposition(|bit| speeds & bit != 0)?;
    Some(index as u8 + 1)
}
