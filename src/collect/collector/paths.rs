//! The SA's path from the local port to each other, which gives the service level of its GMPs. Some
//! routings are free of credit loops only if every packet travels on that level.
//!
//! An SA that guards itself may ignore the query for all paths, and still tell them one by one.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, Shared, ready, select};
use rustc_hash::FxHashMap;

use crate::engine::RetryPolicy;
use crate::error::{Classified, ErrorKind};
use crate::fabric::{Cause, Error, Fabric, SaError};
use crate::wire::sa::{PathRecord, Query};
use crate::wire::{Address, Layout, Lid, Method, Request};

/// On a large fabric the SA takes seconds to work out a path to every port.
const TABLE_TIMEOUT: Duration = Duration::from_secs(3);

/// Single paths are not worth waiting for. If none comes, the SA is left alone for a while.
const SINGLE_TIMEOUT: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_secs(60);

/// How the query for all of them went.
#[derive(Clone)]
enum Table {
    Given,
    /// By an SA that tells single paths.
    Ignored,
    Failed(SaError),
}

/// Either from one table of them all, or else asked for one by one. Clones share what is known.
#[derive(Clone, Default)]
pub struct Paths {
    table: Rc<RefCell<Option<Shared<LocalBoxFuture<'static, Table>>>>>,
    by_lid: Rc<RefCell<FxHashMap<Lid, PathRecord>>>,
    singles: Rc<Singles>,
}

#[derive(Default)]
struct Singles {
    last_heard: Cell<Option<Instant>>,
    paused_until: Cell<Option<Instant>>,
    /// Of the latest that was not answered.
    silence: RefCell<Option<SaError>>,
}

impl Paths {
    /// Asks for them all in one query, which is queued at once: made before a discovery, it costs no
    /// time. If it fails, those that are known stay.
    pub fn ask_for_all(&self, fabric: &Fabric) {
        let (asked, by_lid) = (ask_for_table(fabric), self.by_lid.clone());
        let table = async move {
            let outcome = match asked {
                Ok(asked) => asked.await,
                Err(error) => Err(error),
            };
            match outcome {
                Ok(Some(paths)) => {
                    by_lid
                        .replace(paths.into_iter().map(|it| (it.destination_lid(), it)).collect());
                    Table::Given
                }
                Ok(None) => Table::Ignored,
                // A saved fabric answers on any level.
                Err(SaError::Request(error)) if error.is_not_recorded() => Table::Given,
                Err(error) => Table::Failed(error),
            }
        };
        self.table.replace(Some(table.boxed_local().shared()));
        self.singles.silence.take();
    }

    /// Asks the SA nothing more: these addresses have their own levels, and unknown ones level 0.
    pub fn assume(&self, addresses: impl IntoIterator<Item = Address>) {
        for Address { route, sl } in addresses {
            let mut path = PathRecord::default();
            path.set_sl(sl);
            self.by_lid.borrow_mut().extend(route.lid().map(|lid| (lid, path)));
        }
        self.table.replace(Some(ready(Table::Given).boxed_local().shared()));
    }

    pub fn has_asked_for_all(&self) -> bool {
        self.table.borrow().is_some()
    }

    /// Waits for the table, if one was asked for. An error says that the SA was asked for paths and
    /// did not give them, so that level 0 is assumed.
    pub async fn arrival(&self) -> Result<(), SaError> {
        match self.table().await {
            Some(Table::Given) => Ok(()),
            Some(Table::Failed(error)) => Err(error),
            Some(Table::Ignored) | None => {
                self.singles.silence.borrow().clone().map_or(Ok(()), Err)
            }
        }
    }

    async fn table(&self) -> Option<Table> {
        let table = self.table.borrow().clone()?;
        Some(table.await)
    }

    /// `None` with no word from the SA, and then level 0 is the best guess.
    pub(super) async fn to(&self, fabric: &Fabric, local: Lid, lid: Lid) -> Option<PathRecord> {
        let is_one_by_one = matches!(self.table().await, Some(Table::Ignored) | None);
        let known = self.by_lid.borrow().get(&lid).copied();
        let is_paused = self.singles.paused_until.get() > Some(fabric.now());
        if known.is_some() || !is_one_by_one || lid == local || is_paused {
            return known;
        }
        // Rare, and large enough to weigh on the future of every agent.
        let path = Box::pin(self.singles.ask(fabric, local, lid)).await?;
        self.by_lid.borrow_mut().insert(lid, path);
        Some(path)
    }
}

impl Singles {
    /// Many may wait their turn, so each is awaited for as long as the SA answers any.
    async fn ask(&self, fabric: &Fabric, local: Lid, lid: Lid) -> Option<PathRecord> {
        let request = single_request(fabric, local, lid).ok()?;
        let silence = Error::new(PathRecord::NAME, &request, Cause::Timeout);
        let mut asked = pin!(fabric.call::<PathRecord>(request));
        loop {
            let since = fabric.now();
            match select(&mut asked, fabric.sleep(SINGLE_TIMEOUT)).await {
                Either::Left((Err(error), _)) if is_silence(&error) => break,
                Either::Left((answer, _)) => {
                    self.last_heard.set(Some(fabric.now()));
                    self.silence.take();
                    return answer.ok();
                }
                Either::Right(_) if self.last_heard.get() > Some(since) => {}
                Either::Right(_) => break,
            }
        }
        self.paused_until.set(Some(fabric.now() + PAUSE));
        self.silence.replace(Some(silence.into()));
        None
    }
}

/// Paths need no SM_Key, and a stale one in the configuration would silence the SA.
fn single_request(fabric: &Fabric, from: Lid, to: Lid) -> Result<Request, SaError> {
    let query = Query::all()
        .with(PathRecord::set_source_lid, from)
        .with(PathRecord::set_destination_lid, to);
    Ok(query.request(fabric.sa_address()?, Method::GET))
}

/// The future gives `None` if the SA ignores the query, and answers others.
///
/// A single path goes ahead of it. Any SA finds that at once, so silence on it tells an SA that
/// ignores us from one that is still at work.
fn ask_for_table(
    fabric: &Fabric,
) -> Result<impl Future<Output = Result<Option<Vec<PathRecord>>, SaError>> + use<>, SaError> {
    let (local, usual) = (fabric.local_port()?, fabric.settings().retry_policy);
    let quick = RetryPolicy { timeout: usual.timeout / 2, ..usual };
    let request = single_request(fabric, local.lid, local.lid)?;
    let single = fabric.with_retry_policy(quick).call::<PathRecord>(request);

    let slow = RetryPolicy { timeout: usual.timeout.max(TABLE_TIMEOUT), sends: 1, ..usual };
    let query = Query::all()
        .with(PathRecord::set_source_gid, local.gid)
        .with(PathRecord::set_reversible, true)
        .with(PathRecord::set_path_count, 1);
    let table = fabric.with_retry_policy(slow).sa_table(&query);

    Ok(async {
        let mut single = pin!(single);
        match select(pin!(table), &mut single).await {
            Either::Left((Err(error), _)) if is_silence(&error) => {
                single.await.map(|_| None).or(Err(error))
            }
            Either::Left((table, _)) => table.map(Some),
            Either::Right((Err(error), _)) if is_silence(&error) => Err(error.into()),
            Either::Right((_, table)) => match table.await {
                Err(error) if is_silence(&error) => Ok(None),
                table => table.map(Some),
            },
        }
    })
}

fn is_silence(error: &impl Classified) -> bool {
    error.kind() == ErrorKind::Timeout
}
