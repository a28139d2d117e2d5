//! The kinds of error that programs can tell apart. docs/json.md says what each means.

use serde::Serialize;

/// The `kind` of an error in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Usage,
    InvalidArgument,
    NoDevice,
    Permission,
    PortDown,
    Device,
    InUse,
    Timeout,
    Busy,
    Refused,
    BadReply,
    Unsupported,
    NoSubnetManager,
    UnknownName,
    AmbiguousName,
    NotFound,
    NoLid,
    LidChanged,
    NoBaseline,
    NoPeer,
    NoRoute,
    NotRecorded,
    ReadOnly,
    File,
    Io,
    TooLarge,
    Cancelled,
    /// Nobody reads standard output any more, which ends a command quietly.
    ClosedPipe,
}

/// An error that a command can end with. A type that lacks this cannot be passed up with `?`.
pub trait Classified: std::error::Error + Send + Sync + 'static {
    fn kind(&self) -> ErrorKind;

    /// The likely cause and what to try, where the message does not say so already.
    fn advice(&self) -> Option<&'static str> {
        None
    }
}

impl Classified for std::io::Error {
    fn kind(&self) -> ErrorKind {
        match Self::kind(self) {
            std::io::ErrorKind::BrokenPipe => ErrorKind::ClosedPipe,
            _ => ErrorKind::Io,
        }
    }
}
