//! The service level for each destination.
//!
//! Some routings are free of credit loops only if every packet travels on the level that the SA
//! gives for its path.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::engine::RetryPolicy;
use crate::fabric::{Fabric, SaError};
use crate::wire::sa::{PathRecord, Query};
use crate::wire::{Address, Lid, Route, Sl};

/// On a large fabric the SA takes seconds to work out a path to every port.
const SA_TIMEOUT: Duration = Duration::from_secs(3);

/// By LID. The default is level 0 for all.
#[derive(Clone, Debug, Default)]
pub struct ServiceLevels(FxHashMap<Lid, Sl>);

impl ServiceLevels {
    /// Asks the SA, in one query, for a path from the local port to each other port. The query is
    /// queued at once: make it before a discovery and await it after, and it costs no time.
    pub fn ask(fabric: &Fabric) -> impl Future<Output = Result<Self, SaError>> + use<> {
        let table = Self::paths(fabric);
        async {
            let paths = match table?.await {
                // A saved fabric answers on any level.
                Err(SaError::Request(error)) if error.is_not_recorded() => Vec::new(),
                paths => paths?,
            };
            Ok(Self(paths.iter().map(|path| (path.destination_lid(), path.sl())).collect()))
        }
    }

    /// The query of [`ask`](Self::ask), with its whole answer.
    pub fn paths(
        fabric: &Fabric,
    ) -> Result<impl Future<Output = Result<Vec<PathRecord>, SaError>> + use<>, SaError> {
        let query = Query::all()
            .with(PathRecord::set_source_gid, fabric.local_port()?.gid)
            .with(PathRecord::set_reversible, true)
            .with(PathRecord::set_path_count, 1);
        let usual = fabric.settings().retry_policy;
        let retry_policy =
            RetryPolicy { timeout: usual.timeout.max(SA_TIMEOUT), sends: 2, ..usual };
        Ok(fabric.with_retry_policy(retry_policy).sa_table(&query))
    }

    /// The level of one address, such as the SA has resolved.
    pub fn of(address: Address) -> Self {
        Self(address.route.lid().map(|lid| (lid, address.sl)).into_iter().collect())
    }

    pub fn address(&self, lid: Lid) -> Address {
        Address { route: Route::Lid(lid), sl: self.0.get(&lid).copied().unwrap_or_default() }
    }
}
