//! How far a sweep has come.

use std::cell::Cell;

use futures_util::FutureExt;
use futures_util::future::join_all;

/// In any unit that suits the sweep. The total may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// [`join_all`], which tells how many of the futures have finished.
pub async fn join_with_progress<T>(
    futures: impl Iterator<Item = impl Future<Output = T>>,
    progress: impl Fn(Progress),
) -> Vec<T> {
    let (done, total) = (Cell::new(0), Cell::new(0));
    let count = |_: &T| {
        done.set(done.get() + 1);
        progress(Progress { done: done.get(), total: total.get() });
    };
    let futures = futures.inspect(|_| total.set(total.get() + 1));
    join_all(futures.map(|future| future.inspect(count))).await
}
