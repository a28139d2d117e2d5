//! The physical layer: modules, bit errors and the hardware around a chip.
//!
//! A snapshot holds these as the registers that were answered, so that it replays them. Here they
//! become plain values in everyday units: [`Snapshot::physical`](super::Snapshot::physical) for a
//! port, and [`Snapshot::hardware`](super::Snapshot::hardware) for a device. What a device did not
//! tell, or left empty, is `None`.

mod bit_errors;
mod hardware;
mod limits;
mod module;
mod port;
mod units;

pub use bit_errors::{Bin, BitErrors};
pub use hardware::{Fan, FanState, Hardware, Pcie, PcieRate, Sensor, Supply};
pub use limits::{Limit, Limits};
pub use module::{Lane, Module};
pub use port::PhysicalPort;
pub use units::{Ber, Celsius, Dbm, Gauge, Milliamps, Volts};

use crate::text::sanitize;

/// A device's text without its padding, and safe to print. It ends at the first zero after its start.
fn device_text(bytes: &[u8]) -> Option<String> {
    let text = bytes.split(|&byte| byte == 0).find(|part| !part.is_empty())?;
    // An EEPROM that was never written reads as ones.
    if text.iter().all(|&byte| byte == 0xff) {
        return None;
    }
    let text = sanitize(&String::from_utf8_lossy(text)).trim().to_owned();
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests;
