//! A fabric as plain data. Pure.

mod adapter;
mod addresses;
mod answers;
mod chassis;
mod counters;
pub mod diff;
mod dropped;
mod gap;
mod graph;
mod impact;
mod keyring;
mod kinds;
mod lookup;
mod movement;
mod named;
mod names;
mod node;
mod plan;
#[allow(dead_code)]
mod planes;
mod routes;
mod snapshot;
mod tiers;
mod topology;

pub use adapter::{Adapter, AdapterPort, NominalRate};
pub use answers::{Answer, Answers, Question, TopicAnswers};
pub use chassis::{Board, Boards, Chassis, Grouping, Role, Xsigo};
pub use counters::{Count, Counter, PortReading, UnknownCounter};
pub use dropped::DroppedLink;
pub use gap::{Gap, Missing};
pub use graph::distances;
pub use impact::{Fate, Impact};
pub use keyring::Keyring;
pub use kinds::{DataKind, DataKinds};
pub use lookup::{Directory, folded};
pub use movement::{Increase, Movement};
pub use named::{NamedLink, NamedNode, NamedPort, label};
pub use names::NameMap;
pub use node::{EnabledRates, Node, NodeId, Port, PortId};
pub use plan::{Plan, PlannedCable, PlannedEnd, Socket};
#[allow(unused_imports)]
pub use planes::{Cable, CableRate, Plane, Planes, Realm};
pub use routes::{Destination, LidSpan, MulticastTable, NoExit, PortSet, UnicastTable};
pub use snapshot::{Facts, Nameplate, Provenance, Snapshot, Unread};
pub use tiers::Tiers;
pub use topology::Topology;
