//! The fixture has entries in the form of ibdiagnet 2.10, and for `beta` one of an older version.

use proptest::prelude::*;
use proptest::sample::Index;

use super::super::tests::{ALPHA, BETA, CORE, DATABASE, GAMMA, LEFT, edited, port};
use crate::formats::import::{fabric, modules};
use crate::model::Snapshot;
use crate::model::physical::{Celsius, Dbm, Gauge, Milliamps, Module, Volts};
use crate::wire::vendor::registers::{Fec, FormFactor, ModuleType};

const CABLES: &str = include_str!("../../../../../tests/fixtures/ibdiagnet2/ibdiagnet2.cables");

fn with_warnings(text: &str) -> (Snapshot, Vec<String>) {
    let mut snapshot = fabric(DATABASE).unwrap().snapshot;
    let warnings = modules(text, false, &mut snapshot).unwrap();
    (snapshot, warnings.iter().map(ToString::to_string).collect())
}

#[track_caller]
fn module(text: &str, guid: u64, number: u8) -> Module {
    let (snapshot, warnings) = with_warnings(text);
    assert_eq!(warnings, [""; 0]);
    snapshot.module(port(&snapshot, guid, number)).unwrap()
}

fn serial_numbers(snapshot: &Snapshot) -> Vec<String> {
    let ports = snapshot.topology.ports();
    let mut all: Vec<_> = ports.filter_map(|(id, _)| snapshot.module(id)?.serial_number).collect();
    all.sort();
    all
}

/// To the hundredth.
fn received(module: &Module) -> Vec<String> {
    module.lanes.iter().filter_map(|it| Some(format!("{:#}", it.rx_power_dbm?.value))).collect()
}

fn gauge<U>(unit: fn(f64) -> U, [low, value, high]: [f64; 3]) -> Option<Gauge<U>> {
    Some(Gauge { value: unit(value), low: Some(unit(low)), high: Some(unit(high)) })
}

#[test]
fn a_transceiver_has_its_readings_whatever_was_made_of_its_powers() {
    let optics = module(CABLES, CORE, 1);
    let texts = [&optics.vendor, &optics.part_number, &optics.revision, &optics.serial_number];
    assert_eq!(texts.map(|it| it.as_deref().unwrap()), ["Made Up", "TWIN-SR8", "A1", "CORE01"]);
    assert_eq!((optics.kind, optics.form_factor), (ModuleType::Transceiver, FormFactor::Osfp));
    assert_eq!((optics.length_meters, optics.wavelength_nm), (None, Some(850)));
    assert_eq!(optics.temperature_celsius, gauge(Celsius, [-5.0, 58.0, 75.0]));
    assert_eq!(optics.voltage_volts, gauge(Volts, [3.0, 3.2815, 3.6]));
    assert_eq!(received(&optics), ["2.00", "0.00", "-2.00", "1.00"]);
    assert_eq!(optics.lanes[2].rx_power_dbm, gauge(Dbm, [-8.0, -2.0, 5.0]));
    assert_eq!(optics.lanes[1].tx_power_dbm, gauge(Dbm, [-5.0, 0.0, 4.0]));
    assert_eq!(optics.lanes[3].tx_bias_milliamps, gauge(Milliamps, [2.0, 7.402, 12.0]));
}

#[test]
fn the_second_port_of_a_module_is_not_given_the_lanes_of_the_first() {
    for (guid, number) in [(CORE, 2), (LEFT, 4)] {
        let second = module(CABLES, guid, number);
        assert!(second.lanes.is_empty() && second.temperature_celsius.is_some());
    }
    let lanes: String = (5..=8).map(|n| format!("RX{n} Power: 0.5 mW, -{n}.000 dBm\n")).collect();
    let eight = CABLES.replace("TX1 Bias", &format!("{lanes}TX1 Bias"));
    assert_eq!(received(&module(&eight, CORE, 2)), ["-5.00", "-6.00", "-7.00", "-8.00"]);
    assert_eq!(received(&module(&eight, CORE, 1)), ["2.00", "0.00", "-2.00", "1.00"]);
}

#[test]
fn copper_has_a_length_and_no_readings() {
    let copper = module(CABLES, ALPHA, 1);
    assert_eq!((copper.kind, copper.length_meters), (ModuleType::PassiveCopper, Some(1.5)));
    assert_eq!((copper.temperature_celsius, copper.voltage_volts), (None, None));
    assert!(copper.lanes.is_empty());
}

#[test]
fn an_older_version_gives_real_powers_and_less_else() {
    let cable = module(CABLES, BETA, 2);
    assert_eq!((cable.kind, cable.length_meters), (ModuleType::ActiveCable, Some(20.0)));
    assert_eq!((cable.form_factor, cable.temperature_celsius), (FormFactor::Unidentified, None));
    assert_eq!(received(&cable), ["-0.90", "0.00", "-3.01", "-1.02"]);
    assert_eq!(
        (cable.lanes[0].tx_power_dbm, cable.lanes[0].rx_power_dbm.unwrap().low),
        (None, None)
    );
    let dark = edited(CABLES, "0.500 mW, -3.010 dBm", "0.000 mW, -999.999 dBm");
    assert_eq!(received(&module(&dark, BETA, 2))[2], "-40.00");
}

#[test]
fn limits_in_microwatts_or_their_tenths_are_told_by_their_size() {
    for (low, high) in [(100, 2512), (1000, 25119)] {
        let limits = format!("Rev: B2\nRXPowerLowThresh: {low}\nRXPowerHighThresh: {high}");
        let lane = module(&edited(CABLES, "Rev: B2", &limits), BETA, 2).lanes[0].clone();
        let Gauge { low, high, .. } = lane.rx_power_dbm.unwrap();
        assert_eq!([low, high].map(|it| it.unwrap().to_string()), ["-10.00 dBm", "4.00 dBm"]);
    }
}

#[test]
fn what_is_lacking_or_unreadable_is_unknown() {
    let optics = module(&edited(CABLES, "inf mW, 65534.000 dBm", "N/A"), CORE, 1);
    assert!(received(&optics).is_empty() && optics.lanes[0].tx_power_dbm.is_some());
    let optics = module(&edited(CABLES, "LowThresh: -5C", "LowThresh: N/A"), CORE, 1);
    assert_eq!(optics.temperature_celsius.unwrap().low, None);

    let (snapshot, warnings) = with_warnings(&CABLES.replace("58C", "hot"));
    assert_eq!(warnings, ["line 15: left out: Temperature is not a number of C (and 1 more)"]);
    assert_eq!(snapshot.module(port(&snapshot, CORE, 1)).unwrap().temperature_celsius, None);
}

#[test]
fn an_entry_that_fits_no_port_is_given_to_no_other() {
    let heading = "Port=1 Lid=0x000b GUID=0x0002c90300000110";
    for (other, cause) in [
        ("Port=2 Lid=0x000b GUID=0x0002c90300000110", "has no port 2 with the GUID 0x0002c9"),
        ("Port=1 Lid=0x000b GUID=0x0002c90300000999", "has no port 1 with the GUID 0x0002c9"),
        ("Port=0 Lid=0x0001 GUID=0x0002c90300000a00", "has no port 0"),
        ("Port=257 Lid=0x000b GUID=0x0002c90300000110", "expected a port number"),
        ("", "the entry has no heading"),
    ] {
        for rule in ["---", ""] {
            let (snapshot, warnings) =
                with_warnings(&edited(CABLES, heading, other).replace("---", rule));
            assert_eq!(serial_numbers(&snapshot), ["AOC20", "CORE01", "CORE01", "LEFT02"]);
            assert!(warnings.len() == 1 && warnings[0].contains(cause), "{warnings:?}");
        }
    }
    let twice = edited(CABLES, heading, "Port=4 Lid=0x0002 GUID=0x0002c90300000b00");
    let (snapshot, warnings) = with_warnings(&twice);
    assert_eq!(serial_numbers(&snapshot), ["AOC20", "CORE01", "CORE01"]);
    assert!(warnings[0].ends_with("two serial numbers"), "{warnings:?}");
}

#[test]
fn half_a_serial_number_is_none() {
    let old = &CABLES[CABLES.find("---").unwrap()..CABLES.find("C20\n").unwrap()];
    let (snapshot, warnings) = with_warnings(old);
    assert_eq!(snapshot.module(port(&snapshot, BETA, 2)).unwrap().serial_number, None);
    assert!(warnings[0].ends_with("is the file truncated?"), "{warnings:?}");
}

#[test]
fn the_database_has_the_fec_and_temperatures() {
    let snapshot = fabric(DATABASE).unwrap().snapshot;
    let fec = |guid, number| snapshot.physical(port(&snapshot, guid, number)).fec;
    assert_eq!([fec(CORE, 2), fec(ALPHA, 1)], [Some(Fec::Rs544), Some(Fec::Rs271Plr)]);
    assert_eq!([fec(BETA, 2), fec(LEFT, 5), fec(LEFT, 3)], [Some(Fec::None), None, None]);
    let sensors = |guid| snapshot.hardware(port(&snapshot, guid, 1).node).sensors;
    let temperature = Gauge { value: Celsius(46.0), low: None, high: None };
    assert_eq!(sensors(CORE).unwrap()[0].temperature_celsius, temperature);
    assert_eq!(sensors(GAMMA), None);

    let spoilt = fabric(&edited(DATABASE, "0a00,46", "0a00,warm")).unwrap();
    assert!(spoilt.warnings[0].message.contains("CurrentTemperature is not a number"));
}

#[test]
fn the_database_may_name_the_modules() {
    let section = "START_CABLE_INFO
NodeGuid,PortGuid,PortNum,Vendor,PN,SN,LengthCopperOrActive,TypeDesc,Temperature,RX1Power
0x0002c90300000130,0x0002c90300000130,1,\"Made, Up\",\"AOC\",\"G7\",\"3 m\",\"850 nm VCSEL\",\"51C\",9
END_CABLE_INFO
START_LINKS";
    let snapshot = fabric(&edited(DATABASE, "START_LINKS", section)).unwrap().snapshot;
    let cable = snapshot.module(port(&snapshot, GAMMA, 1)).unwrap();
    assert_eq!(
        (cable.vendor.unwrap(), cable.serial_number.unwrap()),
        ("Made, Up".into(), "G7".into())
    );
    assert_eq!((cable.length_meters, cable.lanes.len()), (Some(3.0), 0));
    assert_eq!(cable.temperature_celsius.unwrap().value, Celsius(51.0));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn damage_causes_no_panic(changes in prop::collection::vec(any::<(Index, u8)>(), 1..40)) {
        let mut bytes = CABLES.as_bytes().to_vec();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        let mut snapshot = fabric(DATABASE).unwrap().snapshot;
        _ = modules(&String::from_utf8_lossy(&bytes), false, &mut snapshot);
        prop_assert!(serial_numbers(&snapshot).len() <= 5);
    }
}
