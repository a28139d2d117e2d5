//! The values on ibccconfig's command line, checked against the fields that they go into.

use super::{NO_SUCH_PORT, PORT_SETTING};
use crate::cli::{Arguments, Failure, PortName, ResultExt};
use crate::formats::number::{self, NumberError};
use crate::tools::legacy::shared::operation::{Operation, refuse_octal_key};
use crate::wire::Key;
use crate::wire::cc::{
    AdapterSetting, ControlEntry, ControlTableBlock, KeyInfo, LevelSetting, PortMask, PortSetting,
    SwitchSetting,
};

pub enum Setting {
    Key(KeyInfo),
    Switch(SwitchSetting),
    Port(PortName, PortSetting),
    Adapter(AdapterSetting),
    Table { block: u32, count: usize, new: ControlTableBlock },
}

type Parse = fn(Reader) -> Result<Setting, Failure>;

pub static OPERATIONS: [Operation<Parse>; 5] = [
    Operation("CongestionKeyInfo", "CK", |read| read.key()),
    Operation("SwitchCongestionSetting", "SS", |read| read.switch()),
    Operation(PORT_SETTING, "SP", |read| read.port()),
    Operation("CACongestionSetting", "CS", |read| read.adapter()),
    Operation("CongestionControlTable", "CT", |read| read.table()),
];

/// The legacy wording of why a value was refused.
fn complaint(what: &str, text: &str) -> String {
    match number::parse(text) {
        Ok(_) if what == "port" => NO_SUCH_PORT.to_owned(),
        Ok(_) => format!("invalid {what} value"),
        Err(NumberError::TooLarge) => "value out of range".to_owned(),
        Err(_) => "invalid integer input".to_owned(),
    }
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub args: &'a Arguments,
    pub values: &'a [String],
}

impl<'a> Reader<'a> {
    fn miscounted(self, expected: &str, legacy_name: &str) -> Failure {
        Failure::invalid(format_args!("this takes {expected} values, not {}", self.values.len()))
            .advice("`ibccconfig --help` lists them")
            .iberror(format_args!("invalid number of parameters for {legacy_name}"))
    }

    fn exactly<const N: usize>(self, legacy_name: &str) -> Result<&'a [String; N], Failure> {
        self.values.try_into().map_err(|_| self.miscounted(&N.to_string(), legacy_name))
    }

    /// A number for a field that is `bits` wide.
    fn number<T: TryFrom<u64>>(self, what: &str, text: &str, bits: u32) -> Result<T, Failure> {
        self.args.number_in(what, text, 0..=u64::MAX >> (64 - bits)).iberror(complaint(what, text))
    }

    fn flag(self, what: &str, text: &str) -> Result<bool, Failure> {
        self.number::<u8>(what, text, 1).map(|flag| flag != 0)
    }

    fn delay(self, text: &str) -> Result<ControlEntry, Failure> {
        let (shift, multiplier) = text.split_once(':').ok_or_else(|| {
            Failure::invalid(format_args!("{text:?} is not a delay such as 0:20"))
                .iberror("ccts are formatted shift:multiplier")
        })?;
        let mut entry = ControlEntry::default();
        entry.set_shift(self.number("shift", shift, 2)?);
        entry.set_multiplier(self.number("multiplier", multiplier, 14)?);
        Ok(entry)
    }

    fn key(self) -> Result<Setting, Failure> {
        let [key, protected, lease, violations] = self.exactly("CongestionKeyInfo")?;
        refuse_octal_key("cc_key", key)?;
        let value =
            number::parse_as(key).map_err(|why| Failure::invalid(format!("the cc_key {why}")));
        let mut info = KeyInfo::default();
        info.set_cc_key(Key(value.iberror(complaint("cc_key", key))?));
        info.set_protected(self.flag("cc_keyprotectbit", protected)?);
        info.set_lease_seconds(self.number("cc_keyleaseperiod", lease, 16)?);
        info.set_violations(self.number("cc_keyviolations", violations, 16)?);
        Ok(Setting::Key(info))
    }

    fn switch(self) -> Result<Setting, Failure> {
        let [map, victims, credits, threshold, size, starvation, delay, rate] =
            self.exactly("SwitchCongestionSetting")?;
        let mut setting = SwitchSetting::default();
        setting.set_control_map(self.number("control_map", map, 32)?);
        setting.set_victim_ports(port_mask(victims)?);
        setting.set_credit_ports(port_mask(credits)?);
        setting.set_threshold(self.number("threshold", threshold, 4)?);
        setting.set_packet_size(self.number("packet_size", size, 8)?);
        setting.set_starvation_threshold(self.number("cs_threshold", starvation, 4)?);
        setting.set_starvation_return_delay(self.delay(delay)?);
        setting.set_marking_rate(self.number("marking_rate", rate, 16)?);
        Ok(Setting::Switch(setting))
    }

    fn port(self) -> Result<Setting, Failure> {
        let [port, valid, control_type, threshold, size, rate] =
            self.exactly("SwitchPortCongestion")?;
        let port = self.args.port_name(port).iberror(complaint("port", port))?;
        let mut setting = PortSetting::default();
        setting.set_valid(self.flag("valid", valid)?);
        setting.set_control_type(self.number("control_type", control_type, 1)?);
        setting.set_threshold(self.number("threshold", threshold, 4)?);
        setting.set_packet_size(self.number("packet_size", size, 8)?);
        setting.set_marking_rate(self.number("marking_rate", rate, 16)?);
        Ok(Setting::Port(port, setting))
    }

    fn adapter(self) -> Result<Setting, Failure> {
        let [port_control, map, timer, increase, trigger, minimum] =
            self.exactly("CACongestionSetting")?;
        let mut setting = AdapterSetting::default();
        setting.set_port_control(self.number("port_control", port_control, 16)?);
        setting.set_control_map(self.number("control_map", map, 16)?);
        let mut level = LevelSetting::default();
        level.set_timer(self.number("ccti_timer", timer, 16)?);
        level.set_increase(self.number("ccti_increase", increase, 8)?);
        level.set_trigger_threshold(self.number("trigger_threshold", trigger, 8)?);
        level.set_minimum(self.number("ccti_min", minimum, 8)?);
        let map = setting.control_map();
        setting.set_service_levels(std::array::from_fn(|sl| {
            if map >> sl & 1 != 0 { level } else { LevelSetting::default() }
        }));
        Ok(Setting::Adapter(setting))
    }

    fn table(self) -> Result<Setting, Failure> {
        let miscounted = || self.miscounted("2 to 66", "CongestionControlTable");
        let ([last, block], entries) = self.values.split_first_chunk().ok_or_else(miscounted)?;
        if entries.len() > ControlTableBlock::ENTRIES {
            return Err(miscounted());
        }
        let last: u16 = self.number("ccti_limit", last, 16)?;
        let block: u32 = self.number("index", block, 10)?;
        let (count, first) = (entries.len(), block as usize * ControlTableBlock::ENTRIES);
        if last != 0 && usize::from(last) + 1 != first + count {
            let message = format!("{count} entries from index {first} do not end at index {last}");
            return Err(Failure::invalid(message)
                .iberror("invalid number of cct entries input given ccti_limit and index"));
        }
        let entries: Result<Vec<_>, _> = entries.iter().map(|text| self.delay(text)).collect();
        let mut new = ControlTableBlock::default();
        new.set_last_index(last);
        new.set_entries(entries?);
        Ok(Setting::Table { block, count, new })
    }
}

/// Up to 64 hexadecimal digits, with or without `0x`.
fn port_mask(text: &str) -> Result<PortMask, Failure> {
    let refuse = |why, legacy| Failure::invalid(format!("the mask {text:?} {why}")).iberror(legacy);
    let trimmed = text.trim();
    let digits = trimmed.strip_prefix("0x").or(trimmed.strip_prefix("0X")).unwrap_or(trimmed);
    let nibbles: Vec<_> = digits.chars().rev().filter_map(|digit| digit.to_digit(16)).collect();
    if digits.is_empty() || nibbles.len() != digits.len() {
        return Err(refuse("is not hexadecimal", "invalid hex digit read"));
    }
    let mut mask = PortMask::default();
    if nibbles.len() > 2 * mask.0.len() {
        return Err(refuse("has more than 64 digits", "hex code too long"));
    }
    for (byte, pair) in mask.0.iter_mut().rev().zip(nibbles.chunks(2)) {
        *byte = pair.iter().rev().fold(0, |byte, &nibble| byte << 4 | nibble as u8);
    }
    Ok(mask)
}
