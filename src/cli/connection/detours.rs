//! Letting the legacy commands take LIDs on an XDR fabric, which answers only directed SMPs.

use std::cell::RefCell;

use futures_util::FutureExt;
use rustc_hash::FxHashMap;

use super::Connection;
use crate::collect::routes::{Stop, holder_by_route, trace};
use crate::fabric::{Cause, Fabric};
use crate::wire::smp::NodeInfo;
use crate::wire::{DirectedPath, Lid};

impl Connection {
    /// The path to a LID is the one that the forwarding tables give.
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
        let paths = RefCell::new(FxHashMap::default());
        fabric.with_detours(Box::new(move |lid: Lid| {
            let (fabric, are_needed) = (plain.clone(), are_needed.clone());
            let find = async move {
                if are_needed.await {
                    Some(holder_by_route(&fabric, lid).await?.path)
                } else {
                    None
                }
            };
            let mut paths = paths.borrow_mut();
            paths.entry(lid).or_insert_with(|| find.boxed_local().shared()).clone().boxed_local()
        }))
    }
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
