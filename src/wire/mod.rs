//! What travels on the wire: identifiers, MAD headers and attributes. Pure.

#[macro_use]
pub mod attribute;
#[macro_use]
mod code;

pub mod bits;
pub mod cc;
mod class_port_info;
mod ids;
mod mad;
mod packet;
pub mod perf;
mod rate;
mod request;
mod route;
pub mod sa;
pub mod secrets;
pub mod services;
pub mod smp;
mod topic;
pub mod vendor;

pub use attribute::{Attribute, Dotted, Field, FieldValue, Format, Keys, Layout};
pub use class_port_info::ClassPortInfo;
pub use ids::{Gid, Guid, Key, Lid, PKey, PortNumber, Sl};
pub use mad::{AttributeId, Class, Mad, MadStatus, Method, Oui, Tid};
pub use packet::{GlobalRoute, Packet, Peer};
pub use rate::{Rate, Speed, Width};
pub use request::Request;
pub use route::{Address, DirectedPath, PathError, Route};
pub use topic::{Selector, Span, Topic};
