//! One module as ibdiagnet lists it, in everyday units.

use crate::model::physical::Dbm;
use crate::wire::vendor::registers::{FormFactor, ModuleType};

/// Whatever is `None` or empty was not listed.
#[derive(Default)]
pub struct ListedModule {
    pub vendor: String,
    pub part_number: String,
    pub revision: String,
    pub serial_number: String,
    pub form_factor: Option<FormFactor>,
    medium: Option<Medium>,
    pub wavelength_nm: Option<u16>,
    pub meters: Option<f32>,
    pub celsius: Option<f32>,
    pub celsius_limits: Bounds,
    pub volts: Option<f32>,
    pub volts_limits: Bounds,
    /// In dBm. The lanes are the module's, whichever port it is listed under.
    pub rx_power: [Option<f32>; 8],
    pub tx_power: [Option<f32>; 8],
    /// In mA.
    pub tx_bias: [Option<f32>; 8],
    /// These three are as the device gave them, without a unit.
    raw_rx_limits: Bounds,
    raw_tx_limits: Bounds,
    raw_bias_limits: Bounds,
}

#[derive(Clone, Copy, PartialEq)]
enum Medium {
    PassiveCopper,
    ActiveCopper,
    Fibre,
}

#[derive(Clone, Copy, Default)]
pub struct Bounds {
    low: Option<f32>,
    high: Option<f32>,
}

impl Bounds {
    /// The low and the high limit. A module without any lists two zeros.
    pub fn both(self) -> Option<[f32; 2]> {
        Some([self.low?, self.high?]).filter(|&both| both != [0.0; 2])
    }
}

impl ListedModule {
    /// Takes a field by its [plain](super::super::plain) name. Any that is of no use is passed over.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let value = value.trim();
        if ["", "N/A", "NA", "ERR"].iter().any(|word| value.eq_ignore_ascii_case(word)) {
            return Ok(());
        }
        // No module has longer text, and a file must not fill memory with it.
        let text = || value.chars().take(16).collect();
        match name {
            "vendor" => self.vendor = text(),
            "pn" => self.part_number = text(),
            "rev" => self.revision = text(),
            "sn" => self.serial_number = text(),
            "identifier" => self.form_factor = form_factor(value),
            "type" => self.set_type(&value.to_ascii_lowercase()),
            "length" => self.meters = Some(quantity(value, "m")?),
            "temperature" => self.celsius = Some(quantity(value, "C")?),
            "alarmtemperaturelowthresh" => self.celsius_limits.low = Some(quantity(value, "C")?),
            "alarmtemperaturehighthresh" => self.celsius_limits.high = Some(quantity(value, "C")?),
            "supplyvoltagereporting" => self.volts = Some(volts(value)?),
            "alarmvoltagelowthresh" => self.volts_limits.low = Some(volts(value)?),
            "alarmvoltagehighthresh" => self.volts_limits.high = Some(volts(value)?),
            "rxpowerlowthresh" => self.raw_rx_limits.low = Some(raw(value)?),
            "rxpowerhighthresh" => self.raw_rx_limits.high = Some(raw(value)?),
            "txpowerlowthresh" => self.raw_tx_limits.low = Some(raw(value)?),
            "txpowerhighthresh" => self.raw_tx_limits.high = Some(raw(value)?),
            "txbiaslowthresh" => self.raw_bias_limits.low = Some(raw(value)?),
            "txbiashighthresh" => self.raw_bias_limits.high = Some(raw(value)?),
            _ => self.set_of_lane(name, value)?,
        }
        Ok(())
    }

    /// As `rx1power`.
    fn set_of_lane(&mut self, name: &str, value: &str) -> Result<(), String> {
        let [side, b'x', digit @ b'1'..=b'8', what @ ..] = name.as_bytes() else { return Ok(()) };
        let lane = usize::from(digit - b'1');
        match (side, what) {
            (b'r', b"power") => self.rx_power[lane] = Some(power(value)?),
            (b't', b"power") => self.tx_power[lane] = Some(power(value)?),
            (b't', b"bias") => self.tx_bias[lane] = Some(quantity(value, "mA")?),
            _ => {}
        }
        Ok(())
    }

    /// The transmitter's technology, as SFF-8636 words it: `850 nm VCSEL`, `Copper cable- unequalized`.
    fn set_type(&mut self, words: &str) {
        if words.contains("copper") {
            let is_active = words.contains("active");
            self.medium =
                Some(if is_active { Medium::ActiveCopper } else { Medium::PassiveCopper });
        } else if let Some((wavelength, _)) = words.split_once("nm") {
            self.medium = Some(Medium::Fibre);
            self.wavelength_nm = wavelength.trim().parse().ok();
        }
    }

    pub fn is_identified(&self) -> bool {
        [&self.vendor, &self.part_number, &self.serial_number].iter().any(|it| !it.is_empty())
    }

    /// The legs of a splitter have its number, with `-1` or `-2` after it.
    pub fn cable_serial_number(&self) -> &str {
        match self.serial_number.rsplit_once('-') {
            Some((cable, leg)) if leg.len() == 1 => cable,
            _ => &self.serial_number,
        }
    }

    /// Optics know their length only if the fibre is part of them.
    pub fn kind(&self) -> ModuleType {
        let has_length = self.meters.is_some_and(|meters| meters > 0.0);
        match self.medium {
            None => ModuleType::Unidentified,
            Some(Medium::PassiveCopper) => ModuleType::PassiveCopper,
            Some(Medium::Fibre) if !has_length => ModuleType::Transceiver,
            Some(Medium::Fibre | Medium::ActiveCopper) => ModuleType::ActiveCable,
        }
    }

    pub fn rx_limits_dbm(&self) -> Option<[f32; 2]> {
        self.raw_rx_limits.both().map(power_limits)
    }

    pub fn tx_limits_dbm(&self) -> Option<[f32; 2]> {
        self.raw_tx_limits.both().map(power_limits)
    }

    pub fn bias_limits_milliamps(&self) -> Option<[f32; 2]> {
        Some(self.raw_bias_limits.both()?.map(|raw| raw * 0.002))
    }
}

/// `OSFP (0x08)`. The name says the same in every table of codes.
fn form_factor(value: &str) -> Option<FormFactor> {
    let name = value.split('(').next()?.trim().replace('_', "-");
    let mut known = (0..=FormFactor::QsfpSplit.into()).map(FormFactor::from);
    known.find(|form| form.to_string().eq_ignore_ascii_case(&name))
}

/// A number without its unit may have been cut short, and is refused.
fn quantity(value: &str, unit: &str) -> Result<f32, String> {
    let number = value.trim().strip_suffix(unit).and_then(|it| it.trim().parse::<f32>().ok());
    number.filter(|it| it.is_finite()).ok_or_else(|| format!("is not a number of {unit}"))
}

fn volts(value: &str) -> Result<f32, String> {
    Ok(quantity(value, "uV")? / 1e6)
}

fn raw(value: &str) -> Result<f32, String> {
    value.parse::<u16>().map(f32::from).map_err(|_| "is not a number of 16 bits".to_owned())
}

/// `0.812 mW, -0.904 dBm`, in dBm.
///
/// Where the device gave whole dBm, version 2.10 prints them without their sign, as 65534 for -2, and
/// works out the mW wrongly. So the mW are never used.
fn power(value: &str) -> Result<f32, String> {
    let dbm = quantity(value.rsplit(',').next().unwrap_or(value), "dBm")?;
    Ok(signed(dbm).max(Dbm::NO_LIGHT.0 as f32))
}

fn signed(figure: f32) -> f32 {
    if figure >= 32768.0 { figure - 65536.0 } else { figure }
}

/// Raw limits in dBm. Their size tells their unit: a high limit is a few mW, and the most that a
/// module can state is 65535 tenths of a µW.
fn power_limits(raw: [f32; 2]) -> [f32; 2] {
    let [low, high] = raw.map(signed);
    if -40.0 <= low && low < high && high <= 20.0 {
        return [low, high];
    }
    let per_milliwatt = if raw[1] > 6554.0 { 10_000.0 } else { 1000.0 };
    raw.map(|limit| (10.0 * (limit / per_milliwatt).log10()).max(Dbm::NO_LIGHT.0 as f32))
}
