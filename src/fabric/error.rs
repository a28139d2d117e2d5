//! Why a request failed.

use std::fmt;

use crate::error::{Classified, ErrorKind};
use crate::transport;
use crate::wire::{Class, Mad, MadStatus, Method, Request, Route};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Timeout,
    Status(MadStatus),
    /// The reply was about another attribute.
    WrongAttribute,
    Transport(transport::Error),
}

/// A failed request: what was asked of whom, and why it failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    attribute: &'static str,
    class: Class,
    method: Method,
    modifier: u32,
    route: Route,
    cause: Cause,
    refusal: Option<Mad>,
    is_node_given_up: bool,
}

impl Error {
    pub fn new(attribute: &'static str, request: &Request, cause: Cause) -> Self {
        let Request { class, method, modifier, to, .. } = *request;
        Self(Box::new(Details {
            attribute,
            class,
            method,
            modifier,
            route: to.route,
            cause,
            refusal: None,
            is_node_given_up: false,
        }))
    }

    pub(super) fn refused(attribute: &'static str, request: &Request, reply: Mad) -> Self {
        let mut error = Self::new(attribute, request, Cause::Status(reply.status()));
        error.0.refusal = Some(reply);
        error
    }

    /// A timeout after which the engine asks the node for this attribute no more.
    pub(super) fn given_up(attribute: &'static str, request: &Request) -> Self {
        let mut error = Self::new(attribute, request, Cause::Timeout);
        error.0.is_node_given_up = true;
        error
    }

    pub(super) fn is_node_given_up(&self) -> bool {
        self.0.is_node_given_up
    }

    /// The reply, if there was one and its status was the failure.
    pub fn refusal(&self) -> Option<&Mad> {
        self.0.refusal.as_ref()
    }

    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// Whether the cause is at our end, in the device or the saved fabric, and not in a node.
    pub fn is_local(&self) -> bool {
        matches!(self.0.cause, Cause::Transport(_))
    }

    /// Whether a saved fabric lacks the answer.
    pub fn is_not_recorded(&self) -> bool {
        matches!(self.0.cause, Cause::Transport(transport::Error::NotRecorded(_)))
    }
}

impl Classified for Error {
    fn kind(&self) -> ErrorKind {
        match &self.0.cause {
            Cause::Timeout => ErrorKind::Timeout,
            Cause::Status(MadStatus::BUSY) => ErrorKind::Busy,
            Cause::Status(_) => ErrorKind::Refused,
            Cause::WrongAttribute => ErrorKind::BadReply,
            Cause::Transport(error) => error.kind(),
        }
    }

    fn advice(&self) -> Option<&'static str> {
        let Details { class, route, cause, .. } = &*self.0;
        if let Cause::Transport(error) = cause {
            return error.advice();
        }
        (*cause == Cause::Timeout).then_some(match (*class, route) {
            (Class::SA, _) => {
                "no subnet manager may be running, which `sminfo` tells; or its SA may answer only \
                 requests with its key, which is sa_key in ibdiag.conf"
            }
            (Class::SMP, &Route::LOCAL) => {
                "the local port ignores us, so an M_Key probably guards it: give --keys the subnet \
                 manager's folder, such as /var/cache/opensm, or -y the key"
            }
            (Class::SMP, Route::Directed(_)) => {
                "a link on the route may be down, or the node hung or guarded by an M_Key (--keys or \
                 -y); `ibnetdiscover` shows what can be reached"
            }
            (Class::SMP, _) => {
                "no port may have that LID, or its node may be hung, unrouted or guarded by an M_Key \
                 (--keys or -y); `ibnetdiscover` lists the LIDs, and a directed route (-D) needs no \
                 subnet manager"
            }
            (Class::MELLANOX, _) => {
                "no port may have that LID, or its node may lack the vendor's class or guard it with a \
                 VS_Key (--keys); `smpquery nodeinfo LID` tells whether it is there at all"
            }
            _ => "no port may have that LID, or nothing there may serve this request; `smpquery nodeinfo LID` tells which",
        })
    }
}

/// A route in plain words.
pub(super) fn place(route: &Route) -> impl fmt::Display {
    fmt::from_fn(move |f| match route {
        Route::Lid(lid) => write!(f, "LID {lid}"),
        Route::Directed(path) => write!(f, "directed route {path}"),
        Route::Mixed { via, path, .. } => write!(f, "directed route {path} from LID {via}"),
    })
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { attribute, method, modifier, route, cause, .. } = &*self.0;
        write!(f, "{method} {attribute}")?;
        match modifier {
            0 => {}
            1..=0xffff => write!(f, " (modifier {modifier})")?,
            // Several fields, or a flag.
            _ => write!(f, " (modifier {modifier:#x})")?,
        }
        write!(f, " at {}: ", place(route))?;
        match cause {
            Cause::Timeout => f.write_str("no reply"),
            Cause::Status(status) => write!(f, "refused with {status}"),
            Cause::WrongAttribute => f.write_str("the reply was about another attribute"),
            Cause::Transport(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
