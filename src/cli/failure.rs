//! How a command ends.

use std::fmt::Display;

use serde::Serialize;

use crate::error::{Classified, ErrorKind};

/// An exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub u8);

impl Status {
    pub const SUCCESS: Self = Self(0);
}

pub type Outcome = Result<Status, Failure>;

/// Why a command stopped. Any [`Classified`] error converts to one with `?`.
#[derive(Debug)]
pub struct Failure(pub(super) Box<Details>);

#[derive(Debug)]
pub(super) struct Details {
    pub kind: ErrorKind,
    /// What was being done, down to the first cause.
    pub chain: anyhow::Error,
    pub advice: Option<String>,
    /// What the legacy tool prints on standard output after `iberror: failed: `.
    pub iberror: Option<String>,
    /// Unless given, the command's usual one.
    pub status: Option<Status>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self::from_chain(kind, anyhow::Error::msg(message.to_string()))
    }

    fn from_chain(kind: ErrorKind, chain: anyhow::Error) -> Self {
        Self(Box::new(Details { kind, chain, advice: None, iberror: None, status: None }))
    }

    /// The command line has the wrong shape: the usage is shown, with its status.
    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A value on the command line is not acceptable.
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> String {
        format!("{:#}", self.0.chain)
    }

    /// The message and the advice, for a log.
    pub fn in_one_line(&self) -> String {
        match &self.0.advice {
            Some(advice) => format!("{}; {advice}", self.message()),
            None => self.message(),
        }
    }

    /// What JSON says of it, under the key `error`.
    pub fn json(&self) -> ErrorJson {
        ErrorJson { kind: self.kind(), message: self.message() }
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
        self.0.chain = self.0.chain.context(context.to_string());
        self
    }
}

impl<E: Classified> From<E> for Failure {
    fn from(error: E) -> Self {
        let advice = error.advice().map(String::from);
        let mut failure = Self::from_chain(error.kind(), error.into());
        failure.0.advice = advice;
        failure
    }
}

#[derive(Serialize)]
pub struct ErrorJson {
    kind: ErrorKind,
    message: String,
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
