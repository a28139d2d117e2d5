//! The legacy wording of PortInfo's coded fields, oddities included, since scripts match on it.

use std::fmt::{Display, Formatter, Result};

use super::{ExtendedSpeeds, Mtu, PhysicalState, PortInfo, VirtualLanes};

/// The names of a mask's bits, lowest first. An empty name is a bit with no meaning.
type Names = [&'static str];

const WIDTHS: &Names = &["1X", "4X", "8X", "12X", "2X"];
const SPEEDS: &Names = &["2.5 Gbps", "5.0 Gbps", "10.0 Gbps"];
const EXTENDED_SPEEDS: &Names = &["14.0625 Gbps", "25.78125 Gbps", "53.125 Gbps", "106.25 Gbps"];
const SECOND_SPEEDS: &Names = &["212.5 Gbps"];
const ALL_EXTENDED_SPEEDS: &Names = &[
    EXTENDED_SPEEDS[0],
    EXTENDED_SPEEDS[1],
    EXTENDED_SPEEDS[2],
    EXTENDED_SPEEDS[3],
    "",
    SECOND_SPEEDS[0],
];

fn named(names: &Names, mask: u64) -> impl Iterator<Item = &'static str> {
    (0..names.len())
        .filter(move |bit| mask >> bit & 1 != 0)
        .map(|bit| names[bit])
        .filter(|name| !name.is_empty())
}

/// A field that should have exactly one bit set.
fn one_of(names: &Names, zero: Option<&str>, mask: u64, f: &mut Formatter<'_>) -> Result {
    match (named(names, mask).next(), zero) {
        (Some(name), _) if mask.is_power_of_two() => f.pad(name),
        (_, Some(zero)) if mask == 0 => f.pad(zero),
        _ => f.pad(&format!("undefined ({mask})")),
    }
}

fn any_of(names: &Names, mask: u64, f: &mut Formatter<'_>) -> Result {
    let undefined = (mask == 0 || mask >> names.len() != 0).then(|| format!("undefined ({mask})"));
    let words: Vec<String> = named(names, mask).map(String::from).chain(undefined).collect();
    f.pad(&words.join(" or "))
}

fn note_extension(standard: bool, f: &mut Formatter<'_>) -> Result {
    if standard { Ok(()) } else { f.write_str(" (IBA extension)") }
}

pub fn width(mask: u64, f: &mut Formatter<'_>) -> Result {
    one_of(WIDTHS, None, mask, f)
}

pub fn widths(mask: u64, f: &mut Formatter<'_>) -> Result {
    any_of(WIDTHS, mask, f)
}

pub fn widths_supported(mask: u64, f: &mut Formatter<'_>) -> Result {
    any_of(WIDTHS, mask, f)?;
    note_extension(mask >= 32 || matches!(mask & 15, 1 | 3 | 7 | 11 | 15), f)
}

pub fn speed(mask: u64, f: &mut Formatter<'_>) -> Result {
    one_of(SPEEDS, Some("Extended speed"), mask, f)
}

pub fn speeds(mask: u64, f: &mut Formatter<'_>) -> Result {
    any_of(SPEEDS, mask, f)?;
    note_extension(mask >= 8 || mask & 1 != 0, f)
}

pub fn extended_speed(mask: u64, f: &mut Formatter<'_>) -> Result {
    one_of(ALL_EXTENDED_SPEEDS, Some("No Extended Speed"), mask, f)
}

pub fn extended_speeds(mask: u64, f: &mut Formatter<'_>) -> Result {
    if mask == 0 { f.pad("0") } else { any_of(EXTENDED_SPEEDS, mask, f) }
}

pub fn extended_speeds_enabled(mask: u64, f: &mut Formatter<'_>) -> Result {
    if mask == u64::from(PortInfo::EXTENDED_SPEEDS_OFF) {
        return f.pad("Extended link speeds disabled");
    }
    extended_speeds(mask, f)
}

pub fn second_speed(mask: u64, f: &mut Formatter<'_>) -> Result {
    one_of(SECOND_SPEEDS, Some("No Extended Speed 2"), mask, f)
}

pub fn second_speeds(mask: u64, f: &mut Formatter<'_>) -> Result {
    match mask {
        0 => f.pad("0"),
        1 => f.pad(SECOND_SPEEDS[0]),
        _ => write!(f, " undefined ({mask})"),
    }
}

impl PortInfo {
    /// A value of LinkWidthActive.
    pub fn width_text(bit: u8) -> impl Display {
        std::fmt::from_fn(move |f| width(bit.into(), f))
    }

    /// A value of LinkSpeedActive.
    pub fn speed_text(bit: u8) -> impl Display {
        std::fmt::from_fn(move |f| speed(bit.into(), f))
    }
}

impl ExtendedSpeeds {
    /// As the speed that a link runs at.
    pub fn active_text(self) -> impl Display {
        std::fmt::from_fn(move |f| extended_speed(self.0.into(), f))
    }
}

pub fn down_state(code: u64, f: &mut Formatter<'_>) -> Result {
    if code <= 2 { PhysicalState::text(code, f) } else { write!(f, "?({code})") }
}

pub fn mtu(code: u64, f: &mut Formatter<'_>) -> Result {
    match Mtu(code as u8).bytes() {
        Some(bytes) => write!(f, "{bytes}"),
        None => write!(f, "?({code})"),
    }
}

pub fn lanes(code: u64, f: &mut Formatter<'_>) -> Result {
    match VirtualLanes(code as u8).count() {
        Some(1) => f.pad("VL0"),
        Some(count) => write!(f, "VL0-{}", count - 1),
        None => write!(f, "?({code})"),
    }
}

pub fn operational_lanes(code: u64, f: &mut Formatter<'_>) -> Result {
    if code == 0 { f.pad("No change") } else { lanes(code, f) }
}

fn flags(names: &Names, mask: u64, f: &mut Formatter<'_>) -> Result {
    write!(f, "{mask:#x}")?;
    named(names, mask).try_for_each(|name| write!(f, "\n\t\t\t\t{name}"))
}

pub fn capabilities(mask: u64, f: &mut Formatter<'_>) -> Result {
    const NAMES: [&str; 32] = [
        "",
        "IsSM",
        "IsNoticeSupported",
        "IsTrapSupported",
        "IsOptionalIPDSupported",
        "IsAutomaticMigrationSupported",
        "IsSLMappingSupported",
        "IsMKeyNVRAM",
        "IsPKeyNVRAM",
        "IsLedInfoSupported",
        "IsSMdisabled",
        "IsSystemImageGUIDsupported",
        "IsPkeySwitchExternalPortTrapSupported",
        "",
        "IsExtendedSpeedsSupported",
        "IsCapabilityMask2Supported",
        "IsCommunicatonManagementSupported",
        "IsSNMPTunnelingSupported",
        "IsReinitSupported",
        "IsDeviceManagementSupported",
        "IsVendorClassSupported",
        "IsDRNoticeSupported",
        "IsCapabilityMaskNoticeSupported",
        "IsBootManagementSupported",
        "IsLinkRoundTripLatencySupported",
        "IsClientRegistrationSupported",
        "IsOtherLocalChangesNoticeSupported",
        "IsLinkSpeedWidthPairsTableSupported",
        "IsVendorSpecificMadsTableSupported",
        "IsMcastPkeyTrapSuppressionSupported",
        "IsMulticastFDBTopSupported",
        "IsHierarchyInfoSupported",
    ];
    flags(&NAMES, mask, f)
}

pub fn capabilities2(mask: u64, f: &mut Formatter<'_>) -> Result {
    const NAMES: [&str; 11] = [
        "IsSetNodeDescriptionSupported",
        "IsPortInfoExtendedSupported",
        "IsVirtualizationSupported",
        "IsSwitchPortStateTableSupported",
        "IsLinkWidth2xSupported",
        "IsLinkSpeedHDRSupported",
        "IsMKeyProtectBitsExtSupported",
        "IsEnhancedTrap128Supported",
        "IsPartitionTopSupported",
        "IsEnhancedQoSArbiterSupported",
        "IsLinkSpeedNDRSupported",
    ];
    flags(&NAMES, mask, f)
}
