//! Subnet management attributes.

mod node;
pub mod notice;
mod port;
mod port_text;
mod tables;

pub use node::*;
pub use port::*;
pub use tables::*;
