//! Waiting for a silent SA once. The query for all paths goes first, and stands for the others.

use std::fmt;
use std::pin::pin;

use futures_util::future::{Either, pending, select};

use super::Collector;
use crate::error::{Classified, ErrorKind};
use crate::fabric::SaError;

/// What the SA failed to tell.
pub struct SaFailure {
    pub error: SaError,
    /// Whether it was the paths, without which requests by LID go on service level 0.
    pub is_sl_assumed: bool,
}

impl SaFailure {
    pub fn is_silence(&self) -> bool {
        self.error.kind() == ErrorKind::Timeout
    }
}

impl fmt::Display for SaFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_silence() { "the SA did not answer" } else { "the SA refused" })?;
        if self.is_sl_assumed {
            f.write_str(", so SL 0 was assumed")?;
        }
        f.write_str("; if it serves only trusted requests, set sa_key in ibdiag.conf")
    }
}

impl Collector {
    /// Waits for the paths, if they were asked for. With no subnet manager there is no SA to fail.
    pub async fn sa_failure(&self) -> Option<SaFailure> {
        let error = self.paths.arrival().await.err().filter(|error| error.cause().is_some())?;
        Some(SaFailure { error, is_sl_assumed: true })
    }

    /// What a query to the SA gives, or `None` as soon as the one for the paths has gone unanswered.
    pub async fn unless_sa_is_silent<T>(&self, query: impl Future<Output = T>) -> Option<T> {
        let silence = async {
            if !self.sa_failure().await.is_some_and(|failure| failure.is_silence()) {
                pending::<()>().await;
            }
        };
        match select(pin!(silence), pin!(query)).await {
            Either::Left(_) => None,
            Either::Right((answer, _)) => Some(answer),
        }
    }
}
