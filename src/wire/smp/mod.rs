//! Subnet management attributes.

mod adaptive;
mod node;
pub mod notice;
mod port;
mod port_text;
mod tables;

pub use adaptive::*;
pub use node::*;
pub use port::*;
pub use tables::*;
