//! Performance management attributes.

mod counters;

pub use counters::{PerfCapabilities, PortCounters, PortCountersExtended};

use super::{Address, Attribute, Class, ClassPortInfo, Method, PortNumber, Request};

/// The Get for one port's counters. Every counter attribute selects its port in the second byte.
pub fn get<A: Attribute>(to: impl Into<Address>, port: PortNumber) -> Request {
    Request::get::<A>(to, 0).with_payload(&[0, port.0])
}

/// The Get for the agent's [`ClassPortInfo`].
pub fn get_class_port_info(to: impl Into<Address>) -> Request {
    Request::new(to, Class::PERF, Method::GET, ClassPortInfo::ID, 0)
}
