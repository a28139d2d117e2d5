//! Why a transport could not do as asked.

use crate::error::{Classified, ErrorKind};

/// Each message names the cause and, where there is one, the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No device, module or usable port.
    #[error("{0}")]
    NoDevice(String),
    /// The only ports that would do are down.
    #[error("{0}")]
    PortDown(String),
    #[error("{0}")]
    Permission(String),
    /// The device went away while it was open.
    #[error("{0}")]
    Removed(String),
    /// Another process already serves the class.
    #[error("{0}")]
    InUse(String),
    /// The device refused a packet or a registration.
    #[error("{0}")]
    Device(String),
    /// The capture file cannot be written.
    #[error("{0}")]
    Capture(String),
    /// The request needs a key, and the files that should give it are of no use.
    #[error("cannot read the keys: {0}")]
    Keys(String),
    /// A saved fabric does not hold the answer. The text names what is lacking.
    #[error("{0} not recorded in the saved fabric")]
    NotRecorded(String),
    #[error("a saved fabric is read-only, so the change was refused")]
    ReadOnly,
}

impl Classified for Error {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoDevice(_) => ErrorKind::NoDevice,
            Self::PortDown(_) => ErrorKind::PortDown,
            Self::Permission(_) => ErrorKind::Permission,
            Self::Removed(_) | Self::Device(_) => ErrorKind::Device,
            Self::InUse(_) => ErrorKind::InUse,
            Self::Capture(_) => ErrorKind::Io,
            Self::Keys(_) => ErrorKind::File,
            Self::NotRecorded(_) => ErrorKind::NotRecorded,
            Self::ReadOnly => ErrorKind::ReadOnly,
        }
    }

    fn advice(&self) -> Option<&'static str> {
        match self {
            Self::NotRecorded(_) => {
                Some("of saved fabrics, those of `ibdiag snapshot --full` hold the most")
            }
            Self::Keys(_) => Some(
                "--keys, or keys_dir in ibdiag.conf, names the subnet manager's folder, such as \
                 /var/cache/opensm",
            ),
            _ => None,
        }
    }
}
