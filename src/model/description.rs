//! What a node's description says: each maker has its own forms.

use std::net::Ipv4Addr;

use crate::wire::smp::NodeDescription;

/// Anywhere in a description, these mark it as the factory's.
const SIGNATURES: [&str; 4] = [
    "Mellanox Technologies",
    "QLogic Infiniband HCA",
    "Intel Infiniband HCA",
    "NVIDIA Corporation",
];
/// As the first word of several, these begin the name of a model.
const MAKERS: [&str; 10] = [
    "Cisco",
    "Intel",
    "Mellanox",
    "NVIDIA",
    "QLogic",
    "SUN",
    "SilverStorm",
    "Sun",
    "Topspin",
    "Voltaire",
];
/// Followed by a number, these name an adapter within its host.
const DRIVERS: [&str; 9] =
    ["HCA-", "hfi1_", "ipath", "mlx4_", "mlx5_", "mlx5_bond_", "mlx5_ib", "mthca", "qib"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form<'a> {
    /// A name that comes first, as a host's does: `node01 mlx5_0`.
    Plain(&'a str),
    /// A switch's name within its maker's words: `MF0;leaf01:MQM8700/U1`.
    Embedded(&'a str),
    /// The adapter in a switch that leads to another network. The name in it is the switch's.
    Gateway,
    /// A model and no name, as it left the factory.
    Model,
    /// No word of it is known to be a name: ` HCA-1`, or `Cisco Switch SFS7000D`.
    Nameless,
}

impl<'a> Form<'a> {
    fn of(text: &'a str) -> Self {
        let words: Vec<_> = text.split_whitespace().collect();
        if SIGNATURES.iter().any(|signature| text.contains(signature)) {
            return Self::Model;
        }
        if let Some((name, _)) = mellanox_name_and_model(text) {
            return if name.is_empty() { Self::Nameless } else { Self::Embedded(name) };
        }
        match words[..] {
            [] => Self::Model,
            [word] if is_adapter(word) => Self::Nameless,
            // A switch may well be called `ib1`, but not with a blank before it.
            [word] if text.starts_with(' ') && word.starts_with("ib") => Self::Nameless,
            [name] => Self::Plain(name),
            // A host may be named after a maker.
            [name, adapter] if is_adapter(adapter) => Self::Plain(name),
            ["SUN", "IB", _, "GW", "switch", .., "Bridge", _] | ["Voltaire", _, "IO", ..] => {
                Self::Gateway
            }
            ["SUN", "IB", _, "GW", "switch", name, ..] | ["SUN", "DCS", "36P", _, name, ..] => {
                Self::Embedded(name)
            }
            ["Voltaire", ..] => {
                let name = text.split_once('#').and_then(|(_, it)| it.split_whitespace().next());
                name.map_or(Self::Nameless, Self::Embedded)
            }
            [maker, .., last] if MAKERS.contains(&maker) => {
                if last.starts_with("GUID=") {
                    Self::Model
                } else {
                    Self::Nameless
                }
            }
            [model, "Voltaire", ..] if model.starts_with("ISR") => Self::Model,
            [model, family, ..] if is_numbered(model, "MT") && family.starts_with("ConnectX") => {
                Self::Model
            }
            [name, ..] => Self::Plain(name),
        }
    }
}

/// `leaf01` and `MQM8700` of `MF0;leaf01:MQM8700/U1`.
fn mellanox_name_and_model(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.trim().strip_prefix("MF")?.split_once(';')?;
    let (name, place) = rest.split_once(':').unwrap_or((rest, ""));
    Some((name, place.split('/').next()?))
}

fn is_numbered(word: &str, prefix: &str) -> bool {
    word.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// `HCA-1`, `mlx5_0`, or a name by PCI address such as `ibp11s0f0`.
pub fn is_adapter(word: &str) -> bool {
    let letters = word.replace(|c: char| c.is_ascii_digit(), "");
    let is_by_address = ["ibps", "ibpsf", "ibPps", "ibPpsf"].contains(&letters.as_str());
    is_by_address && letters != word || DRIVERS.iter().any(|driver| is_numbered(word, driver))
}

/// Why an adapter's description names no host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoHost {
    FactoryName,
    /// It is part of a switch or a gateway.
    Gateway,
    /// What stands in the name's place is none, such as `localhost`.
    NoName,
}

/// The host that an adapter's description names, without its domain.
pub fn host_name(text: &str) -> Result<&str, NoHost> {
    let name = match Form::of(text) {
        Form::Plain(name) => name.split('.').next().unwrap_or(name),
        Form::Embedded(_) | Form::Gateway => return Err(NoHost::Gateway),
        Form::Model => return Err(NoHost::FactoryName),
        Form::Nameless => return Err(NoHost::NoName),
    };
    let is_well_formed = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let is_address =
        text.split_whitespace().next().is_some_and(|it| it.parse::<Ipv4Addr>().is_ok());
    if is_well_formed && !is_address && !is_stand_in(name) { Ok(name) } else { Err(NoHost::NoName) }
}

/// Whether it is what a host calls itself before it has a name, with or without more after it.
pub fn is_stand_in(name: &str) -> bool {
    let first = name.split(['.', ' ']).next().unwrap_or(name).trim_matches(['(', ')']);
    ["localhost", "localhost4", "localhost6", "none", "unknown"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(first))
}

/// What a host calls the adapter: `mlx5_1` of `node00042 mlx5_1`, and `HCA-2` of ` HCA-2`.
pub fn adapter_name(text: &str) -> Option<&str> {
    let words: Vec<_> = text.split_whitespace().collect();
    match (Form::of(text), &words[..]) {
        (Form::Nameless, [only]) => Some(only),
        (Form::Plain(_), [_, .., last]) if words.len() == 2 || is_adapter(last) => Some(last),
        _ => None,
    }
}

impl NodeDescription {
    /// Whether it is as the device left the factory, and so names a model rather than a machine.
    pub fn is_factory_default(&self) -> bool {
        Form::of(&self.text()) == Form::Model
    }

    /// Words that only devices of its model have, if it has any.
    pub fn model(&self) -> Option<String> {
        let text = self.text();
        let model = match mellanox_name_and_model(&text) {
            Some((_, model)) => model,
            None if self.is_factory_default() => text.trim(),
            None => return None,
        };
        (!model.is_empty()).then(|| model.to_owned())
    }

    /// Where a chip is in its chassis: `L05/U1` of `MF0;director:MCS8500/L05/U1`.
    pub fn slot(&self) -> Option<String> {
        Some(self.text().split_once(':')?.1.split_once('/')?.1.to_owned())
    }

    /// The part that people say: `leaf003` of `MF0;leaf003:MQM8700/U1`, and `node00042` of
    /// `node00042 mlx5_1`. `None` if it has no name of its own, as a factory description has not.
    pub fn short_name(&self) -> Option<String> {
        match Form::of(&self.text()) {
            Form::Plain(name) | Form::Embedded(name) => Some(name.to_owned()),
            Form::Gateway | Form::Model | Form::Nameless => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_makers_form_gives_its_name() {
        for (text, name) in [
            ("MF0;leaf003:MQM8700/U1", "leaf003"),
            ("node00042 mlx5_1", "node00042"),
            ("db01 S 192.0.2.1 HCA-1", "db01"),
            ("SUN DCS 36P QDR rack1-iba0 192.0.2.9", "rack1-iba0"),
            ("SUN IB QDR GW switch gw02 192.0.2.9", "gw02"),
            ("Voltaire 4036 # edge7", "edge7"),
            ("Voltaire sLB-4018    Line 8  Chip 1 4200 #core1", "core1"),
            ("IB1 (Rack 11) ISR9288/ISR9096 Voltaire sLB-24D", "IB1"),
            ("Voltaire HCA-1", "Voltaire"),
            ("Intel", "Intel"),
            ("ib1", "ib1"),
            ("qib1 qib0", "qib1"),
        ] {
            assert_eq!(NodeDescription::from(text).short_name().as_deref(), Some(name), "{text}");
        }
    }

    #[test]
    fn a_model_is_no_name() {
        for text in [
            "MT4123 ConnectX6   Mellanox Technologies",
            "MT4119 ConnectX5",
            "ISR9024D Voltaire",
            "ISR2012/ISR2004 Voltaire sLB-2024",
            "QLogic 12200 GUID=0x00066a00e3000001",
            " ",
        ] {
            let description = NodeDescription::from(text);
            assert!(
                description.is_factory_default() && description.short_name().is_none(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_maker_is_no_name_though_what_follows_may_be_the_sites_own() {
        for text in ["SUN DCS 36P QDR", "Voltaire 4036 - 36 QDR ports", "QLogic 12300 rack 3"] {
            let description = NodeDescription::from(text);
            assert!(
                !description.is_factory_default() && description.short_name().is_none(),
                "{text}"
            );
        }
    }

    #[test]
    fn an_adapters_name_follows_its_hosts() {
        for (text, name) in [
            ("n01 mlx5_3", Some("mlx5_3")),
            ("localhost HCA-2", Some("HCA-2")),
            (" HCA-1", Some("HCA-1")),
            ("db01 S 192.0.2.1 HCA-1", Some("HCA-1")),
            ("n01 rail3", Some("rail3")),
            ("n01", None),
            ("n01 in rack 4", None),
            ("MT4123 ConnectX6   Mellanox Technologies", None),
        ] {
            assert_eq!(adapter_name(text), name, "{text}");
        }
    }

    #[test]
    fn only_a_hosts_name_is_taken_for_one() {
        assert_eq!(host_name("n01.example.org HCA-1"), Ok("n01"));
        assert_eq!(host_name(" n01"), Ok("n01"));
        for text in [
            " HCA-1",
            "HCA-2",
            " mlx5_0",
            "mlx5_bond_0",
            "ibp11s0f0",
            " ibs2",
            "localhost.localdomain mlx4_0",
            "LOCALHOST HCA-1",
            "(none) HCA-1",
            "192.0.2.7 HCA-1",
            "%h %d",
        ] {
            assert_eq!(host_name(text), Err(NoHost::NoName), "{text}");
        }
        for text in [
            "Voltaire 4036E IO gateway1",
            "SUN IB QDR GW switch gw02 192.0.2.9 Bridge 0",
            "MF0;gw1:SX6036/GW",
        ] {
            assert_eq!(host_name(text), Err(NoHost::Gateway), "{text}");
        }
    }
}
