//! Performance management attributes.

mod counters;
mod details;

pub use counters::*;
pub use details::*;

use super::{Address, Attribute, Class, ClassPortInfo, Layout, Method, PortNumber, Request};

/// The Get for one port's counters. Every counter attribute selects its port in the second byte.
pub fn get<A: Attribute>(to: impl Into<Address>, port: PortNumber) -> Request {
    Request::get::<A>(to, 0).with_payload(&[0, port.0])
}

/// The Get for the agent's [`ClassPortInfo`].
pub fn get_class_port_info(to: impl Into<Address>) -> Request {
    Request::new(to, Class::PERF, Method::GET, ClassPortInfo::ID, 0)
}

/// The Set that resets the counters in `mask`: CounterSelect in its lower 16 bits, and
/// CounterSelect2 above them. As in the legacy tools, an empty mask stands for a full one.
pub fn reset<A: Attribute>(to: impl Into<Address>, port: PortNumber, mask: u64) -> Request {
    let mask = if mask == 0 { u64::MAX } else { mask };
    let (first, second) = (mask as u16, (mask >> 16) as u16);
    let request = Request::new(to, Class::PERF, Method::SET, A::ID, 0);
    match A::ID {
        PortExtendedSpeedsCounters::ID => {
            let mut selection = PortExtendedSpeedsCounters::default();
            selection.set_port_select(port);
            selection.set_counter_select(mask);
            request.with_payload(selection.bytes())
        }
        PortCountersExtended::ID => {
            let mut selection = PortCountersExtended::default();
            selection.set_port_select(port);
            selection.set_counter_select(first);
            selection.set_counter_select2(second.into());
            request.with_payload(selection.bytes())
        }
        _ => {
            let mut selection = PortCounters::default();
            selection.set_port_select(port);
            selection.set_counter_select(first);
            selection.set_counter_select2(second as u8);
            request.with_payload(selection.bytes())
        }
    }
}
