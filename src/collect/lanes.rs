//! Many questions for one node, at the cost of one timeout if it has fallen silent.

use std::cell::RefCell;

use futures_util::future::join_all;

use crate::fabric::Error;

/// As many as the engine ever has in flight for one node.
const LANES: usize = 4;

/// Asks each question, and returns the answers in order.
///
/// The questions queue for a few lanes, and a lane closes when its question times out. So a node
/// that ignores one question still gets the others, and one that ignores them all is not sent the
/// rest, which fail with the same error.
pub async fn ask_each<Q, A>(
    questions: &[Q],
    ask: impl AsyncFn(&Q) -> Result<A, Error>,
) -> Vec<Result<A, Error>> {
    let answers = RefCell::new(questions.iter().map(|_| None).collect::<Vec<_>>());
    let queue = RefCell::new(questions.iter().enumerate());
    let next = || queue.borrow_mut().next();
    let lane = async || {
        while let Some((index, question)) = next() {
            match ask(question).await {
                Err(timeout) if timeout.is_timeout() => return Some(timeout),
                answer => answers.borrow_mut()[index] = Some(answer),
            }
        }
        None
    };
    let timeouts = join_all(questions.iter().take(LANES).map(|_| lane())).await;
    let timeout = timeouts.into_iter().flatten().next();
    let or_timeout = |answer: Option<_>| answer.or_else(|| timeout.clone().map(Err));
    answers.into_inner().into_iter().filter_map(or_timeout).collect()
}
