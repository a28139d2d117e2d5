//! How a command ends.

use std::any::Any;
use std::fmt::Display;
use std::io;

use crate::collect::sampler;
use crate::{fabric, formats, transport};

/// An exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub u8);

impl Status {
    pub const SUCCESS: Self = Self(0);
}

pub type Outcome = Result<Status, Failure>;

/// Why a command stopped. Any error converts to one with `?`.
#[derive(Debug)]
pub struct Failure(pub(super) Box<Details>);

#[derive(Debug)]
pub(super) struct Details {
    /// The `kind` of the JSON error.
    pub kind: &'static str,
    pub message: String,
    pub advice: Option<String>,
    /// What the legacy tool prints on standard output after `iberror: failed: `.
    pub iberror: Option<String>,
    /// Unless given, the command's usual one.
    pub status: Option<Status>,
}

impl Failure {
    pub(super) const USAGE: &'static str = "usage";
    pub(super) const CLOSED_PIPE: &'static str = "closed_pipe";

    pub fn new(kind: &'static str, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            advice: None,
            iberror: None,
            status: None,
        }))
    }

    /// The command line has the wrong shape: the usage is shown, with its status.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Self::USAGE, message)
    }

    /// A value on the command line is not acceptable.
    pub fn invalid(message: impl Display) -> Self {
        Self::new("invalid_argument", message)
    }

    pub fn kind(&self) -> &'static str {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Adds the line that the legacy tool prints on standard output, or replaces it.
    pub fn iberror(mut self, text: impl Display) -> Self {
        self.0.iberror = Some(text.to_string());
        self
    }

    pub fn without_iberror(mut self) -> Self {
        self.0.iberror = None;
        self
    }

    /// Rewrites the `iberror` line, if there is one.
    pub fn map_iberror(mut self, rewrite: impl FnOnce(String) -> String) -> Self {
        self.0.iberror = self.0.iberror.take().map(rewrite);
        self
    }

    pub fn status(mut self, status: Status) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Says what to try.
    pub fn advice(mut self, advice: impl Display) -> Self {
        self.0.advice = Some(advice.to_string());
        self
    }

    /// Says what was being done.
    pub fn context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let (kind, advice) = classify(&error);
        let mut failure = Self::new(kind, error);
        failure.0.advice = advice.map(String::from);
        failure
    }
}

fn classify(error: &dyn Any) -> (&'static str, Option<&'static str>) {
    if let Some(error) = error.downcast_ref::<fabric::Error>() {
        (error.kind(), error.advice())
    } else if let Some(error) = error.downcast_ref::<fabric::SaError>() {
        (error.kind(), error.advice())
    } else if let Some(error) = error.downcast_ref::<sampler::Error>() {
        (error.kind(), None)
    } else if let Some(error) = error.downcast_ref::<sampler::Unread>() {
        match error {
            sampler::Unread::Request(error) => (error.kind(), error.advice()),
            _ => (error.kind(), None),
        }
    } else if let Some(error) = error.downcast_ref::<transport::Error>() {
        (error.kind(), None)
    } else if let Some(error) = error.downcast_ref::<io::Error>() {
        (if error.kind() == io::ErrorKind::BrokenPipe { Failure::CLOSED_PIPE } else { "io" }, None)
    } else if error.is::<formats::FileError>() || error.is::<formats::ParseError>() {
        ("file", None)
    } else {
        ("failed", None)
    }
}

/// [`Failure`]'s builders, on any result.
pub trait ResultExt<T>: Sized {
    fn or_fail(self, amend: impl FnOnce(Failure) -> Failure) -> Result<T, Failure>;

    fn iberror(self, text: impl Display) -> Result<T, Failure> {
        self.or_fail(|failure| failure.iberror(text))
    }

    fn context(self, context: impl Display) -> Result<T, Failure> {
        self.or_fail(|failure| failure.context(context))
    }

    fn status(self, status: Status) -> Result<T, Failure> {
        self.or_fail(|failure| failure.status(status))
    }
}

impl<T, E: Into<Failure>> ResultExt<T> for Result<T, E> {
    fn or_fail(self, amend: impl FnOnce(Failure) -> Failure) -> Result<T, Failure> {
        self.map_err(|error| amend(error.into()))
    }
}
