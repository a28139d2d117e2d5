//! Letting the legacy commands take LIDs on an XDR fabric, which answers only directed SMPs.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::FutureExt;
use rustc_hash::FxHashMap;

use super::Connection;
use crate::collect::routes::{Stop, holder_by_route, trace};
use crate::collect::{Scope, discover};
use crate::fabric::{Cause, Fabric};
use crate::wire::smp::NodeInfo;
use crate::wire::{DirectedPath, Lid};

/// For more LIDs than this, one discovery costs the fabric less than following each route.
const MOST_TRACES: usize = 4;

impl Connection {
    pub(super) fn with_detours(&self, fabric: &Fabric) -> Fabric {
        let (plain, output) = (fabric.clone(), self.output.clone());
        let are_needed = async move {
            let are_needed = ignores_smps_by_lid(&plain).await == Some(true);
            if are_needed {
                output.note("no SMP is answered by LID here, so they go by directed route");
            }
            are_needed
        };
        let (plain, are_needed) = (fabric.clone(), are_needed.boxed_local().shared());
        let (all_paths, scope) = (plain.clone(), self.scope());
        let all_paths = async move { Rc::new(all_paths_by_discovery(&all_paths, &scope).await) };
        let (all_paths, paths) =
            (all_paths.boxed_local().shared(), RefCell::new(FxHashMap::default()));
        fabric.with_detours(Box::new(move |lid: Lid| {
            let mut paths = paths.borrow_mut();
            let is_one_of_many = paths.len() >= MOST_TRACES;
            let (fabric, are_needed, all_paths) =
                (plain.clone(), are_needed.clone(), all_paths.clone());
            let find = async move {
                match (are_needed.await, is_one_of_many) {
                    (false, _) => None,
                    (true, false) => Some(holder_by_route(&fabric, lid).await?.path),
                    (true, true) => all_paths.await.get(&lid).copied(),
                }
            };
            paths.entry(lid).or_insert_with(|| find.boxed_local().shared()).clone().boxed_local()
        }))
    }
}

/// To the port that claims each LID.
async fn all_paths_by_discovery(fabric: &Fabric, scope: &Scope) -> FxHashMap<Lid, DirectedPath> {
    let topology = discover(fabric, scope, &|_| ()).await.unwrap_or_default();
    let owners = topology.lid_owners().into_iter();
    owners.filter_map(|(lid, port)| Some((lid, *topology.directed_route(port).path()?))).collect()
}

/// Whether the nearest node ignores its LID, though the routes there and back are sound. On any other
/// fabric, silence at a LID is a fault that the user needs to see.
async fn ignores_smps_by_lid(fabric: &Fabric) -> Option<bool> {
    let fabric = &fabric.briefly();
    let local = fabric.local_port().ok()?;
    let nearest = Stop::at(fabric, DirectedPath::LOCAL.then(local.number)?).await.ok()?;
    let lid = nearest.end_port.lid().assigned()?;
    if *fabric.get::<NodeInfo>(lid.into(), 0).await.err()?.cause() != Cause::Timeout {
        return Some(false);
    }
    holder_by_route(fabric, lid).await?;
    Some(trace(fabric, nearest, local.lid.assigned()?).await.broken.is_none())
}
