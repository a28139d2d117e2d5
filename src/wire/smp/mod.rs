//! Subnet management attributes.

mod node;
pub mod notice;
mod port;
mod port_text;
mod tables;

pub use node::{NodeDescription, NodeInfo, NodeType, SmInfo, SmState, SwitchInfo};
pub use port::{
    Capabilities, ExtendedSpeeds, MlnxExtPortInfo, Mtu, PhysicalState, PortInfo, PortInfoExtended,
    PortState, VirtualLanes,
};
pub use tables::{
    GuidBlock, MulticastBlock, PKeyBlock, SlToVlTable, UnicastBlock, VlArbitrationBlock,
};
