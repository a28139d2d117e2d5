//! The operating system: sysfs, the umad device and signals. The only unsafe code is here.
//!
//! Simulators stand in for the kernel by wrapping libc's `open`, `close`, `read`, `write`, `ioctl`,
//! `poll` and `opendir`. So devices and sysfs are reached through those calls alone, and never
//! through `std::fs::File` or `Path::exists`.

pub mod child;
pub mod host;
pub mod signals;
pub mod sysfs;
#[allow(unsafe_code, reason = "ioctls have no safe form")]
pub mod umad;
