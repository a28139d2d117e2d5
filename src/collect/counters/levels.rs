//! The service level for each destination.
//!
//! Some routings are free of credit loops only if every packet travels on the level that the SA
//! gives for its path.

use rustc_hash::FxHashMap;

use crate::wire::{Address, Lid, Route, Sl};

/// By LID. The default is level 0 for all.
#[derive(Clone, Debug, Default)]
pub struct ServiceLevels(FxHashMap<Lid, Sl>);

impl ServiceLevels {
    /// The level of one address, such as the SA has resolved.
    pub fn of(address: Address) -> Self {
        Self(address.route.lid().map(|lid| (lid, address.sl)).into_iter().collect())
    }

    pub fn address(&self, lid: Lid) -> Address {
        Address { route: Route::Lid(lid), sl: self.0.get(&lid).copied().unwrap_or_default() }
    }
}
