//! ibdiag.conf: `name=value` lines that give the common options their defaults.

use std::path::PathBuf;

use super::{ParseError, number, numbered_lines};
use crate::wire::{Key, PortNumber};

pub const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub device: Option<String>,
    /// Zero, like none, leaves the choice to us.
    pub port: Option<PortNumber>,
    pub timeout_ms: Option<u32>,
    /// Whether discovery reads the vendor's port attribute.
    pub vendor_port_info: Option<bool>,
    pub m_key: Option<Key>,
    pub sa_key: Option<Key>,
    /// The folder of the subnet manager's files.
    pub keys_dir: Option<PathBuf>,
}

impl Config {
    /// Applies a file over what is set so far, and returns the lines that it passed over. A value
    /// that cannot be understood is an error: going on could mean talking to another fabric.
    pub fn apply(&mut self, text: &str) -> Result<Vec<ParseError>, ParseError> {
        let mut ignored = Vec::new();
        for (line, content) in numbered_lines(text) {
            let (name, value) = content.split_once('=').unwrap_or((content, ""));
            let name = name.split_whitespace().next().unwrap_or_default();
            let value = value.split('#').next().unwrap_or_default().trim().trim_matches('"');
            // The value may be a key, so it is not quoted back.
            let bad = |error| ParseError::at(line, format!("the value of {name} {error}"));
            match name.to_ascii_lowercase().as_str() {
                // It would read as an empty value, which means none.
                "ca" | "keys_dir" if !content.contains('=') => {
                    ignored.push(ParseError::at(line, format!("{name} lacks its `=`")));
                }
                "ca" => self.device = Some(value.to_owned()).filter(|device| !device.is_empty()),
                "port" => self.port = Some(PortNumber(number::parse_as(value).map_err(bad)?)),
                "timeout" => {
                    self.timeout_ms =
                        Some(number::parse_as(value).map_err(bad)?).filter(|&ms| ms != 0)
                }
                "m_key" => self.m_key = Some(Key(number::parse_as(value).map_err(bad)?)),
                "sa_key" => self.sa_key = Some(Key(number::parse_as(value).map_err(bad)?)),
                "keys_dir" => self.keys_dir = (!value.is_empty()).then(|| value.into()),
                "mlx_epi" => {
                    self.vendor_port_info = Some(match value.to_ascii_lowercase().as_str() {
                        "true" => true,
                        "false" | "no" | "off" | "0" => false,
                        _ => return Err(ParseError::at(line, "MLX_EPI is true or false")),
                    });
                }
                // Valid in the legacy file, where it is meant for rdma-ndd.
                "nd_format" => {}
                _ => {
                    // The digits after a mistyped `=` may be a key.
                    let word = name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
                    ignored.push(ParseError::at(line, format!("there is no setting {word:.40?}")));
                }
            }
        }
        Ok(ignored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_ignore_case_blanks_and_comments() {
        let mut config = Config::default();
        let ignored = config
            .apply("# c\nCA = mlx5_1 # first\nport=2\nMLX_EPI=FALSE\nm_key=0x10\ncolour=red\nm_key:0x77\n")
            .unwrap();
        assert_eq!(config.device.as_deref(), Some("mlx5_1"));
        assert_eq!(
            (config.port, config.vendor_port_info, config.m_key),
            (Some(PortNumber(2)), Some(false), Some(Key(16)))
        );
        assert_eq!(
            ignored,
            [(6, "colour"), (7, "m_key:")]
                .map(|(line, word)| ParseError::at(line, format!("there is no setting {word:?}")))
        );
    }

    #[test]
    fn a_setting_in_the_syntax_of_opensm_conf_is_not_passed_over_in_silence() {
        let ignored = Config::default().apply("keys_dir /var/cache/opensm").unwrap();
        assert_eq!(ignored, [ParseError::at(1, "keys_dir lacks its `=`")]);
    }

    #[test]
    fn a_no_is_false_as_in_the_legacy_tools_but_a_yes_is_not_taken_for_one() {
        let read = |value| {
            let mut config = Config::default();
            config.apply(&format!("MLX_EPI={value}")).ok().and(config.vendor_port_info)
        };
        assert_eq!(
            ["0", "No", "TRUE", "1"].map(read),
            [Some(false), Some(false), Some(true), None]
        );
    }

    #[test]
    fn a_bad_value_names_its_line_but_not_the_key() {
        let error = Config::default().apply("\nm_key=0xsecret").unwrap_err();
        assert_eq!(error.to_string(), "line 2: the value of m_key is not a number");
    }
}
