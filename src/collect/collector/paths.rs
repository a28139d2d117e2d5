//! The SA's path from the local port to each other, which gives the service level of its GMPs. Some
//! routings are free of credit loops only if every packet travels on that level.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, Shared, ready, select};
use rustc_hash::FxHashMap;

use crate::engine::RetryPolicy;
use crate::fabric::{Fabric, SaError};
use crate::wire::sa::{PathRecord, Query};
use crate::wire::{Address, Key, Lid, Method};

/// On a large fabric the SA takes seconds to work out a path to every port.
const TABLE_TIMEOUT: Duration = Duration::from_secs(3);

/// A single path is not worth waiting for. If it does not come, the SA is left alone for a while.
const SINGLE_TIMEOUT: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_secs(60);

/// How the query for all of them went.
type Table = Result<(), SaError>;

/// Either from one table of them all, or else asked for one by one.
#[derive(Default)]
pub struct Paths {
    table: RefCell<Option<Shared<LocalBoxFuture<'static, Table>>>>,
    by_lid: Rc<RefCell<FxHashMap<Lid, PathRecord>>>,
    paused_until: Cell<Option<Instant>>,
}

impl Paths {
    /// Asks for them all in one query, which is queued at once: made before a discovery, it costs no
    /// time. If it fails, those that are known stay.
    pub fn ask_for_all(&self, fabric: &Fabric) {
        let usual = fabric.settings().retry_policy;
        let policy = RetryPolicy { timeout: usual.timeout.max(TABLE_TIMEOUT), sends: 2, ..usual };
        let asked = fabric.local_port().map(|local| {
            let query = Query::all()
                .with(PathRecord::set_source_gid, local.gid)
                .with(PathRecord::set_reversible, true)
                .with(PathRecord::set_path_count, 1);
            fabric.with_retry_policy(policy).sa_table(&query)
        });
        let by_lid = self.by_lid.clone();
        let table = async move {
            match asked?.await {
                // A saved fabric answers on any level.
                Err(SaError::Request(error)) if error.is_not_recorded() => {}
                paths => {
                    _ = by_lid.replace(
                        paths?.into_iter().map(|path| (path.destination_lid(), path)).collect(),
                    )
                }
            }
            Ok(())
        };
        self.table.replace(Some(table.boxed_local().shared()));
    }

    /// Asks the SA nothing more: these addresses have their own levels, and unknown ones level 0.
    pub fn assume(&self, addresses: impl IntoIterator<Item = Address>) {
        for Address { route, sl } in addresses {
            let mut path = PathRecord::default();
            path.set_sl(sl);
            self.by_lid.borrow_mut().extend(route.lid().map(|lid| (lid, path)));
        }
        self.table.replace(Some(ready(Ok(())).boxed_local().shared()));
    }

    pub fn has_asked_for_all(&self) -> bool {
        self.table.borrow().is_some()
    }

    /// Waits for the table, if one was asked for.
    pub async fn arrival(&self) -> Result<(), SaError> {
        let Some(table) = self.table.borrow().clone() else { return Ok(()) };
        table.await
    }

    pub(super) async fn to(&self, fabric: &Fabric, local: Lid, lid: Lid) -> Option<PathRecord> {
        // With no word from the SA, level 0 is the best guess.
        _ = self.arrival().await;
        let known = self.by_lid.borrow().get(&lid).copied();
        let is_paused = self.paused_until.get() > Some(fabric.now());
        if known.is_some() || self.has_asked_for_all() || lid == local || is_paused {
            return known;
        }
        let query = Query::all()
            .with(PathRecord::set_source_lid, local)
            .with(PathRecord::set_destination_lid, lid);
        // Paths need no SM_Key, and a stale one in the configuration would silence the SA.
        let keyless = fabric.with_sa_key(Key(0));
        let asked = pin!(keyless.sa_record(Method::GET, &query));
        let Either::Left((Ok(path), _)) = select(asked, fabric.sleep(SINGLE_TIMEOUT)).await else {
            self.paused_until.set(Some(fabric.now() + PAUSE));
            return None;
        };
        self.by_lid.borrow_mut().insert(lid, path);
        Some(path)
    }
}
