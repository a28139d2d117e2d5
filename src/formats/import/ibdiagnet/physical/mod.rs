//! Modules, FEC and temperatures.
//!
//! A saved fabric is replayed by request, so what ibdiagnet printed goes back into the registers that
//! a device would have answered. `cables` reads the file of that name, `module` the fields of one
//! module, and `registers` makes the answers. None of it is needed to use the fabric, so what is
//! amiss costs only that reading.

pub mod cables;
mod module;
mod registers;
#[cfg(test)]
mod tests;

pub use self::module::ListedModule;
pub use self::registers::{add_fec, add_modules, add_temperatures};
