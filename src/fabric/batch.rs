//! Many requests for one node, without holding them all in memory at once.

use std::cell::RefCell;

use futures_util::future::join_all;

use super::Error;

/// More than the engine ever awaits from one node, so that only the engine limits the traffic.
const QUEUED_AT_ONCE: usize = 6;

/// Asks about each item, and returns the results in order. If the engine gives the node up, the
/// items that it has not yet seen fail with the same error.
pub async fn ask_each<I, A>(
    items: &[I],
    ask: impl AsyncFn(&I) -> Result<A, Error>,
) -> Vec<Result<A, Error>> {
    let results = RefCell::new(items.iter().map(|_| None).collect::<Vec<_>>());
    let waiting = RefCell::new(items.iter().enumerate());
    let next = || waiting.borrow_mut().next();
    let worker = async || {
        while let Some((index, item)) = next() {
            let result = ask(item).await;
            let results = &mut *results.borrow_mut();
            if let Err(error) = &result
                && error.is_node_given_up()
            {
                while let Some((unasked, _)) = next() {
                    results[unasked] = Some(Err(error.clone()));
                }
            }
            results[index] = Some(result);
        }
    };
    join_all(items.iter().take(QUEUED_AT_ONCE).map(|_| worker())).await;
    results.into_inner().into_iter().flatten().collect()
}
