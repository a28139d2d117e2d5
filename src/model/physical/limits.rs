//! A site's own limits, which go before the defaults and those that devices give.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    RawBer,
    EffectiveBer,
    SymbolBer,
    /// How long bit errors must have been counted to be judged in full.
    BerMinutes,
    ModuleTemperature,
    /// The least, in dBm.
    RxPower,
    ChipTemperature,
}

impl Limit {
    /// With their names in a thresholds file.
    pub const ALL: [(Self, &'static str); 7] = [
        (Self::RawBer, "RawBER"),
        (Self::EffectiveBer, "EffectiveBER"),
        (Self::SymbolBer, "SymbolBER"),
        (Self::BerMinutes, "BERMinutes"),
        (Self::ModuleTemperature, "ModuleTemperature"),
        (Self::RxPower, "RxPower"),
        (Self::ChipTemperature, "ChipTemperature"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, own)| own.eq_ignore_ascii_case(name)).map(|it| it.0)
    }

    /// The values that make sense, which keeps `1e14` from passing for `1e-14`.
    pub fn range(self) -> std::ops::RangeInclusive<f64> {
        match self {
            Self::RawBer | Self::EffectiveBer | Self::SymbolBer => 0.0..=1.0,
            Self::BerMinutes => 0.0..=1e6,
            Self::ModuleTemperature | Self::ChipTemperature => 0.0..=1000.0,
            Self::RxPower => -100.0..=100.0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits(pub BTreeMap<Limit, f64>);

impl Limits {
    pub fn get(&self, limit: Limit) -> Option<f64> {
        self.0.get(&limit).copied()
    }
}
