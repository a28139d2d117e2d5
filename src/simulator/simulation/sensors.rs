//! Modules, bit error counters and chassis sensors, as the registers of simulated devices.

use std::time::Duration;

use super::Subnet;
use crate::model::{DataKind, NodeId, PortId};
use crate::wire::smp::VendorCapabilities;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::registers::*;
use crate::wire::{Attribute, Layout, PortNumber};

/// How long the bit errors have been counted for when a simulation starts.
const COUNTED: Duration = Duration::from_secs(6 * 3600);

/// As on real switches, the local ports are not in the order of the IB ports.
fn local_port(subnet: &Subnet, port: PortId) -> u32 {
    let node = &subnet.topology()[port.node];
    let (number, count) = (u32::from(port.number), u32::from(node.info.port_count()));
    if node.is_switch() { count + 1 - number } else { number }
}

fn layout<L: Layout>(fill: impl FnOnce(&mut L)) -> L {
    let mut layout = L::default();
    fill(&mut layout);
    layout
}

fn limits(low: u16, high: u16) -> AlarmLimits {
    layout(|limits: &mut AlarmLimits| {
        limits.set_low(low);
        limits.set_high(high);
    })
}

/// The rate of so many errors in so many bits, to one digit.
fn figure(errors: u64, bits: u64) -> BerFigure {
    let rate = errors as f64 / bits as f64;
    let magnitude = (-rate.log10()).ceil();
    layout(|figure: &mut BerFigure| {
        let coefficient = (rate * 10_f64.powf(magnitude)).round() as u8;
        figure.set_coefficient(if errors == 0 { 15 } else { coefficient });
        figure.set_magnitude(if errors == 0 { BerFigure::NO_ERRORS } else { magnitude as u8 });
    })
}

/// A count as it stands after the simulation has run for a while, at the rate of its past.
fn grow(count: u64, age: Duration) -> u64 {
    let grown = u128::from(count) * (COUNTED + age).as_millis() / COUNTED.as_millis();
    grown.try_into().unwrap_or(u64::MAX)
}

pub fn aged_histogram(mut histogram: FecHistogram, age: Duration) -> FecHistogram {
    histogram.set_codewords(histogram.codewords().map(|count| grow(count, age)));
    histogram
}

pub fn aged_counters(counters: BitCounters, age: Duration) -> BitCounters {
    let (mut now, grown) = (counters, |count| grow(count, age));
    now.set_milliseconds(grown(counters.milliseconds()));
    now.set_received_bits(grown(counters.received_bits()));
    now.set_raw_errors_by_lane(counters.raw_errors_by_lane().map(grown));
    now.set_effective_errors(grown(counters.effective_errors()));
    now.set_symbol_errors(grown(counters.symbol_errors()));
    now
}

impl Subnet {
    /// Gives every device its registers, with healthy readings for the links as they are now.
    /// Hosts have copper cables, unless `is_optical` says otherwise of their switch's port.
    pub fn fit_sensors(&mut self, is_optical: impl Fn(PortId) -> bool) {
        self.snapshot.kinds.insert(DataKind::CABLES);
        self.snapshot.kinds.insert(DataKind::HARDWARE);
        for agent in self.topology().agents().collect::<Vec<_>>() {
            self.announce_registers(agent);
            self.fit_chassis(agent);
            for port in self.topology().ports_of_agent(agent) {
                self.fit_port(port, &is_optical);
            }
        }
    }

    /// Changes a register of a port, or makes it from zeros.
    pub fn change_port_register<A: Attribute>(
        &mut self,
        port: PortId,
        change: impl FnOnce(&mut A),
    ) {
        self.change_at(self.topology().end_port(port), local_port(self, port), change);
    }

    /// The same, of a whole device or of a numbered part of it.
    pub fn change_register<A: Attribute>(
        &mut self,
        node: NodeId,
        index: u32,
        change: impl FnOnce(&mut A),
    ) {
        self.change_at(self.topology().main_port(node), index, change);
    }

    fn change_at<A: Attribute>(&mut self, agent: PortId, index: u32, change: impl FnOnce(&mut A)) {
        let mut register = self.snapshot.answers.get(agent, index).unwrap_or_default();
        change(&mut register);
        self.snapshot.answers.set(agent, index, &register);
    }

    /// Changes a port's module, whose powers are in µW.
    pub fn change_module(&mut self, port: PortId, change: impl FnOnce(&mut ModuleInfo)) {
        let mut module = ModuleInfo::default();
        self.change_port_register(port, |page: &mut ModulePage| {
            module = page.module();
            change(&mut module);
            page.set_module(module);
        });
        if module.power_signature().is_some() {
            self.change_port_register(port, |page: &mut CoarseModulePage| {
                page.set_module(module.in_whole_dbm());
            });
        }
    }

    /// Sets what a port's receiver has counted, as rates: raw for each lane, effective and symbol.
    pub fn set_bit_error_rates(
        &mut self,
        port: PortId,
        raw: [f64; 4],
        effective: f64,
        symbol: f64,
    ) {
        let Some(rate) = self.topology().rate(port) else { return };
        let lanes = usize::from(rate.width.lanes());
        let bits = rate.signalling_bits_per_second() * COUNTED.as_secs();
        let lane_bits = bits / lanes as u64;
        let errors = |rate: f64, bits: u64| (rate * bits as f64) as u64;
        let raw: [u64; 8] = std::array::from_fn(|lane| {
            raw.get(lane).filter(|_| lane < lanes).map_or(0, |&rate| errors(rate, lane_bits))
        });
        let (all_raw, effective, symbol) =
            (raw.iter().sum(), errors(effective, bits), errors(symbol, bits));
        self.change_port_register(port, |counters: &mut BitCounters| {
            counters.set_milliseconds(COUNTED.as_millis() as u64);
            counters.set_received_bits(bits);
            counters.set_raw_errors_by_lane(raw);
            counters.set_effective_errors(effective);
            counters.set_symbol_errors(symbol);
            counters.set_raw_ber(figure(all_raw, bits));
            counters.set_effective_ber(figure(effective, bits));
            counters.set_symbol_ber(figure(symbol, bits));
        });
        self.fit_histogram(port, bits, all_raw);
    }

    /// Each further bad symbol in a codeword is as much rarer as the first is.
    fn fit_histogram(&mut self, port: PortId, bits: u64, raw_errors: u64) {
        const BINS: u8 = 8;
        const CODEWORD_BITS: u64 = 2710;
        let codewords = (bits / CODEWORD_BITS) as f64;
        let share = (raw_errors as f64 / codewords).min(0.5);
        self.change_port_register(port, |bins: &mut FecBins| {
            bins.set_active_type(2);
            bins.set_count(BINS);
            bins.set_ranges(std::array::from_fn(|bin| {
                BinRange::from_bytes(&[0, bin as u8, 0, bin as u8])
            }));
        });
        self.change_port_register(port, |histogram: &mut FecHistogram| {
            let count = |bin: usize| (codewords * (1.0 - share) * share.powi(bin as i32)) as u64;
            histogram.set_codewords(std::array::from_fn(count));
        });
    }

    fn announce_registers(&mut self, agent: PortId) {
        self.change_at(agent, VendorCapabilities::MODIFIER, |offered: &mut VendorCapabilities| {
            offered.set_has_registers(true);
        });
        self.change_at(agent, 0, |info: &mut GeneralInfo| info.set_has_registers(true));
    }

    fn fit_chassis(&mut self, agent: PortId) {
        let (node, number) = (agent.node, agent.node.index());
        let is_switch = agent.number == PortNumber::MANAGEMENT;
        let (part, product) = if is_switch {
            ("MQM8700-HS2F", "Demo switch")
        } else {
            ("MCX653105A-HDAT", "Demo adapter")
        };
        self.change_register(node, 0, |system: &mut SystemInfo| {
            system.set_serial_number(format!("DEMO{number:06}").into());
            system.set_part_number(part.into());
            system.set_revision("A1".into());
            system.set_product(product.into());
        });
        self.change_register(node, TemperatureSensor::CHIP, |sensor: &mut TemperatureSensor| {
            sensor.set_temperature(8 * (50 + number as u16 % 9));
            sensor.set_peak(8 * 64);
            sensor.set_high_limit(8 * 105);
        });
        if is_switch { self.fit_fans_and_supplies(node) } else { self.fit_pcie(node) }
    }

    fn fit_pcie(&mut self, adapter: NodeId) {
        const GENERATION_4: u16 = PcieInfo::GENERATIONS[3];
        self.change_register(adapter, 0, |pcie: &mut PcieInfo| {
            pcie.set_speed_enabled(GENERATION_4);
            pcie.set_speed_active(GENERATION_4);
            pcie.set_lanes_enabled(16);
            pcie.set_lanes_active(16);
        });
    }

    fn fit_fans_and_supplies(&mut self, switch: NodeId) {
        let map = layout(|map: &mut FanMap| map.set_tachometers(0b111_1110));
        self.change_register(switch, 0, |register| *register = map);
        self.change_register(switch, 0, |_: &mut FanAlarms| ());
        for fan in map.fans() {
            let rpm = 6200 - 700 * u16::from(fan % 2);
            self.change_register(switch, fan.into(), |speed: &mut FanSpeed| speed.set_rpm(rpm));
        }
        let supply = |number: usize| {
            layout(|supply: &mut SupplyInfo| {
                supply.set_presence(SupplyInfo::PRESENT);
                supply.set_dc_state(SupplyInfo::DC_GOOD);
                supply.set_fan_state(SupplyInfo::FAN_GOOD);
                supply.set_watts(170 + 12 * number as u16);
                supply.set_serial_number(format!("DEMOPSU{:03}{number}", switch.index()).into());
                supply.set_part_number("DEMO-PSU-AC".into());
            })
        };
        self.change_register(switch, 0, |all: &mut PowerSupplies| {
            all.set_supplies(std::array::from_fn(supply));
        });
    }

    fn fit_port(&mut self, port: PortId, is_optical: impl Fn(PortId) -> bool) {
        let topology = self.topology();
        let (peer, rate) = (topology.peer(port), topology.rate(port));
        let is_on_switch = |port: PortId| topology[port.node].is_switch();
        let ends: Vec<_> = topology.link_ends(port).collect();
        let is_optical =
            ends.iter().all(|&it| is_on_switch(it)) || ends.iter().any(|&it| is_optical(it));
        if is_on_switch(port) {
            let number = port.number.0.into();
            self.change_port_register(port, |it: &mut PortMapping| it.set_ib_port(number));
        }
        self.change_port_register(port, |_: &mut LinkDownPage| ());
        self.change_port_register(port, |_: &mut LinkEvents| ());
        self.change_port_register(port, |page: &mut OperationPage| {
            page.set_state(if rate.is_some() { PhyState::Active } else { PhyState::Polling });
            page.set_fec(Fec::Rs271Plr);
            rate.into_iter().for_each(|rate| page.set_rate(rate));
        });
        let Some(peer) = peer else {
            self.diagnose(port, DiagnosisPage::UNPLUGGED, "Cable is unplugged");
            return self.change_module(port, |module| module.set_kind(ModuleType::Unplugged));
        };
        self.diagnose(port, DiagnosisPage::NO_FAULT, "No issue was observed");
        self.change_module(port, |module| *module = cable(port.min(peer), is_optical));
        let raw = 1e-9 * f64::from(1 + port.number.0 % 7);
        self.set_bit_error_rates(port, [raw, 2.0 * raw, raw, 3.0 * raw], 0.0, 0.0);
    }

    /// Sets what a port's firmware says of its link.
    pub fn diagnose(&mut self, port: PortId, opcode: u16, message: &str) {
        self.change_port_register(port, |page: &mut DiagnosisPage| {
            page.set_opcode(opcode);
            page.set_message(message.to_owned());
        });
    }
}

/// Both ends of a cable have one serial number, which is made from `end`.
fn cable(end: PortId, is_optical: bool) -> ModuleInfo {
    let mut module = ModuleInfo::default();
    module.set_vendor("Demo Cables".into());
    module.set_revision("A1".into());
    module.set_serial_number(format!("DC{:04}X{:03}", end.node.index(), end.number.0).into());
    if !is_optical {
        module.set_kind(ModuleType::PassiveCopper);
        module.set_part_number("DEMO-DAC-HDR-2".into());
        module.set_length(2);
        return module;
    }
    module.set_kind(ModuleType::ActiveCable);
    module.set_part_number("DEMO-AOC-HDR-10".into());
    module.set_length(10);
    module.set_wavelength_nm(850);
    module.set_temperature(256 * (44 + u16::from(end.number.0 % 8)));
    module.set_temperature_limits(limits((-10 * 256_i16).cast_unsigned(), 80 * 256));
    module.set_voltage(32_900);
    module.set_voltage_limits(limits(29_700, 36_300));
    module.set_rx_power([1020, 1110, 980, 1060, 0, 0, 0, 0]);
    module.set_rx_power_limits(limits(100, 2512));
    module.set_tx_power([1250, 1270, 1240, 1260, 0, 0, 0, 0]);
    module.set_tx_power_limits(limits(100, 2512));
    module.set_tx_bias([3600, 3650, 3580, 3620, 0, 0, 0, 0]);
    module.set_tx_bias_limits(limits(1500, 6000));
    module
}
