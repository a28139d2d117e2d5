//! Readings as the registers that would have given them.
//!
//! A switch's local ports are taken to be its IB ports, and a port's lanes to be its module's first.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ListedModule;
use crate::model::physical::Dbm;
use crate::model::sets::group;
use crate::model::{DataKind, NodeId, PortId, Snapshot, Topology};
use crate::wire::Width;
use crate::wire::smp::VendorCapabilities;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::registers::{
    AlarmLimits, CoarseModulePage, Fec, FormFactor, LaneMapping, ModuleInfo, ModuleLane,
    ModulePage, ModuleType, OperationPage, PhyState, PortMapping, TemperatureSensor,
};

/// A reading as its register holds it; `None` if it does not fit.
type Encode = fn(f32) -> Option<u16>;

pub fn add_modules(modules: &BTreeMap<PortId, ListedModule>, snapshot: &mut Snapshot) {
    let by_agent = group(modules.iter().map(|it| (snapshot.topology.end_port(*it.0), it)));
    for (agent, modules) in by_agent {
        // A device gives all its powers in one unit.
        let is_coarse = modules.iter().all(|(_, module)| has_whole_dbm(module));
        for (&port, module) in modules {
            let lanes = own_lanes(&snapshot.topology, port, module);
            let mut info = without_lanes(module);
            if module.kind() != ModuleType::PassiveCopper {
                let power = if is_coarse { signed } else { microwatts };
                add_lanes(module, &lanes, power, &mut info);
            }
            let (answers, local_port) = (&mut snapshot.answers, port.number.into());
            let (mut page, mut coarse) = (ModulePage::default(), CoarseModulePage::default());
            page.set_module(info);
            answers.set(agent, local_port, &page);
            if info.power_signature().is_some() {
                coarse.set_module(if is_coarse { info } else { info.in_whole_dbm() });
                answers.set(agent, local_port, &coarse);
            }
            if info.has_lane_readings() {
                answers.set(agent, local_port, &lane_mapping(lanes.len()));
            }
            map_port(port, snapshot);
        }
    }
    if !modules.is_empty() {
        offer(DataKind::CABLES, snapshot);
    }
}

/// Of the links that are up.
pub fn add_fec(modes: &BTreeMap<PortId, Fec>, snapshot: &mut Snapshot) {
    for (&port, &fec) in modes {
        let Some(rate) = snapshot.topology.rate(port) else { continue };
        let mut page = OperationPage::default();
        page.set_state(PhyState::Active);
        page.set_rate(rate);
        page.set_fec(fec);
        snapshot.answers.set(snapshot.topology.end_port(port), port.number.into(), &page);
        map_port(port, snapshot);
    }
    if !modes.is_empty() {
        offer(DataKind::CABLES, snapshot);
    }
}

/// Of each node's chip, in °C.
pub fn add_temperatures(temperatures: &BTreeMap<NodeId, f32>, snapshot: &mut Snapshot) {
    for (&node, &celsius) in temperatures {
        let mut sensor = TemperatureSensor::default();
        sensor.set_temperature(signed(8.0 * celsius).unwrap_or(0));
        let agent = snapshot.topology.main_port(node);
        snapshot.answers.set(agent, TemperatureSensor::CHIP, &sensor);
    }
    if !temperatures.is_empty() {
        offer(DataKind::HARDWARE, snapshot);
    }
}

/// No device is left saying that it has no registers: of one without readings that is not known.
fn offer(kind: DataKind, snapshot: &mut Snapshot) {
    let Snapshot { topology, answers, kinds, .. } = snapshot;
    kinds.insert(kind);
    for agent in topology.agents() {
        if let Some(mut info) = answers.get::<GeneralInfo>(agent, 0) {
            info.set_has_registers(true);
            answers.set(agent, 0, &info);
        }
        let index = VendorCapabilities::MODIFIER;
        if let Some(mut offered) = answers.get::<VendorCapabilities>(agent, index) {
            offered.set_has_registers(true);
            answers.set(agent, index, &offered);
        }
    }
}

fn map_port(port: PortId, snapshot: &mut Snapshot) {
    if snapshot.topology[port.node].is_switch() {
        let mut mapping = PortMapping::default();
        mapping.set_ib_port(port.number.0.into());
        snapshot.answers.set(snapshot.topology.end_port(port), port.number.into(), &mapping);
    }
}

/// Which of the module's lanes are the port's. Ports that share a module list the same lanes, so
/// one with no link would otherwise make its neighbour look dark.
fn own_lanes(topology: &Topology, port: PortId, module: &ListedModule) -> Range<usize> {
    let count = topology.rate(port).map_or(Width::X4, |rate| rate.width).lanes();
    let may_share = topology[port.node].is_switch()
        && module.form_factor.is_some_and(FormFactor::has_eight_lanes);
    match topology.port_label(port).and_then(|it| it.label.first_lane()) {
        Some(first) => first..first + usize::from(count),
        None if may_share => 0..0,
        None => 0..count.into(),
    }
}

fn lane_mapping(count: usize) -> LaneMapping {
    let mut mapping = LaneMapping::default();
    mapping.set_width(count as u8);
    mapping.set_lanes(std::array::from_fn(|number| {
        let mut lane = ModuleLane::default();
        lane.set_transmit(number as u8);
        lane
    }));
    mapping
}

fn has_whole_dbm(module: &ListedModule) -> bool {
    let readings = module.rx_power.iter().chain(&module.tx_power).flatten().copied();
    let limits = [module.rx_limits_dbm(), module.tx_limits_dbm()].into_iter().flatten().flatten();
    readings.chain(limits).all(|dbm| dbm.fract() == 0.0)
}

fn without_lanes(module: &ListedModule) -> ModuleInfo {
    let form_factor = module.form_factor.unwrap_or(FormFactor::Unidentified);
    let celsius: Encode = |celsius| signed(256.0 * celsius);
    let volts: Encode = |volts| unsigned(10_000.0 * volts);
    let mut info = ModuleInfo::default();
    info.set_kind(module.kind());
    info.set_form_factor(form_factor);
    info.set_vendor(module.vendor.clone().into());
    info.set_part_number(module.part_number.clone().into());
    info.set_revision(module.revision.clone().into());
    info.set_serial_number(module.serial_number.clone().into());
    info.set_length(module.meters.and_then(|it| length(it, form_factor)).unwrap_or(0));
    info.set_wavelength_nm(module.wavelength_nm.unwrap_or(0));
    info.set_temperature(module.celsius.and_then(celsius).unwrap_or(0));
    info.set_temperature_limits(limits(module.celsius_limits.both(), celsius));
    info.set_voltage(module.volts.and_then(volts).unwrap_or(0));
    info.set_voltage_limits(limits(module.volts_limits.both(), volts));
    info
}

fn add_lanes(module: &ListedModule, lanes: &Range<usize>, power: Encode, info: &mut ModuleInfo) {
    // An old version lists no light for what a module does not measure.
    let is_measured = |powers: &[Option<f32>; 8], limits: Option<[f32; 2]>| {
        limits.is_some() || powers.iter().flatten().any(|&dbm| f64::from(dbm) > Dbm::NO_LIGHT.0)
    };
    if is_measured(&module.rx_power, module.rx_limits_dbm())
        && let Some(powers) = readings(&module.rx_power, lanes, power)
    {
        info.set_rx_power(powers);
        info.set_rx_power_limits(limits(module.rx_limits_dbm(), power));
    }
    if is_measured(&module.tx_power, module.tx_limits_dbm())
        && let Some(powers) = readings(&module.tx_power, lanes, power)
    {
        info.set_tx_power(powers);
        info.set_tx_power_limits(limits(module.tx_limits_dbm(), power));
    }
    let bias: Encode = |milliamps| unsigned(500.0 * milliamps);
    if let Some(currents) = readings(&module.tx_bias, lanes, bias) {
        info.set_tx_bias(currents);
        info.set_tx_bias_limits(limits(module.bias_limits_milliamps(), bias));
    }
}

/// `None` unless each of the lanes is listed, since a register has no way to leave one out.
fn readings(listed: &[Option<f32>], lanes: &Range<usize>, encode: Encode) -> Option<[u16; 8]> {
    let mut all = [0; 8];
    for (raw, &reading) in all.iter_mut().zip(listed.get(lanes.clone())?) {
        *raw = encode(reading?)?;
    }
    (!lanes.is_empty()).then_some(all)
}

fn limits(both: Option<[f32; 2]>, encode: Encode) -> AlarmLimits {
    let mut limits = AlarmLimits::default();
    if let Some([Some(low), Some(high)]) = both.map(|both| both.map(encode)) {
        limits.set_low(low);
        limits.set_high(high);
    }
    limits
}

/// `None` if the register cannot hold just that length.
fn length(meters: f32, form_factor: FormFactor) -> Option<u8> {
    let decimeters = unsigned(10.0 * meters)?;
    let in_steps =
        |step: u16| u8::try_from(decimeters / step).ok().filter(|_| decimeters % step == 0);
    if !form_factor.is_cmis() {
        return in_steps(10);
    }
    (0..4).find_map(|scale: u8| {
        let value = in_steps(10_u16.pow(scale.into())).filter(|&value| value < 64)?;
        Some(scale << 6 | value)
    })
}

fn microwatts(dbm: f32) -> Option<u16> {
    unsigned(1000.0 * 10_f32.powf(dbm / 10.0))
}

fn unsigned(value: f32) -> Option<u16> {
    u16::try_from(value.round() as i64).ok()
}

fn signed(value: f32) -> Option<u16> {
    i16::try_from(value.round() as i64).ok().map(i16::cast_unsigned)
}
