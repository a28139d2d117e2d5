//! Why a transport could not do as asked.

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
    /// A saved fabric does not hold the answer. The text names what is lacking.
    #[error("{0} not recorded in the saved fabric")]
    NotRecorded(String),
    #[error("a saved fabric is read-only, so the change was refused")]
    ReadOnly,
}

impl Error {
    /// The `kind` of the JSON error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NoDevice(_) => "no_device",
            Self::PortDown(_) => "port_down",
            Self::Permission(_) => "permission",
            Self::Removed(_) | Self::Device(_) => "device",
            Self::InUse(_) => "in_use",
            Self::Capture(_) => "io",
            Self::NotRecorded(_) => "not_recorded",
            Self::ReadOnly => "read_only",
        }
    }
}
