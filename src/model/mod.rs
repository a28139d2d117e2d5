//! A fabric as plain data. Pure.

mod adapter;
mod answers;
mod chassis;
mod counters;
pub mod diff;
mod impact;
mod kinds;
mod lookup;
mod movement;
mod named;
mod names;
mod plan;
mod routes;
mod snapshot;
mod tiers;
mod topology;

pub use adapter::{Adapter, AdapterPort, NominalRate};
pub use answers::{Answer, Answers, Question, TopicAnswers};
pub use chassis::{Boards, Chassis, Grouping, Role, Xsigo};
pub use counters::{Count, Counter, PortReading, UnknownCounter};
pub use impact::{Fate, Impact};
pub use kinds::{DataKind, DataKinds};
pub use lookup::Directory;
pub use movement::{Increase, Movement};
pub use named::{NamedLink, NamedNode, NamedPort, label};
pub use names::NameMap;
pub use plan::{Plan, PlannedCable, PlannedEnd, Socket};
pub use routes::{Destination, LidSpan, MulticastTable, PortSet, UnicastTable};
pub use snapshot::{Facts, Nameplate, Provenance, Snapshot, Unread};
pub use tiers::Tiers;
pub use topology::{Gap, Missing, Node, NodeId, Port, PortId, Topology};
