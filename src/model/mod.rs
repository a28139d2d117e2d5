//! A fabric as plain data. Pure.

mod counters;
mod names;
mod routes;
mod topology;

pub use counters::{Counter, PortReading, Reading};
pub use names::{NameMap, harmless};
pub use routes::{MulticastTable, PortSet, UnicastTable};
pub use topology::{Gap, Missing, Node, NodeId, Port, PortId, Topology};
