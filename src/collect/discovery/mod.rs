//! Finding the nodes and cables of a fabric.

mod scope;
mod walk;

pub use scope::Scope;
pub use walk::{Visit, Walk};
