//! Asking the subnet administrator.

use super::{Error, Fabric};
use crate::transport;
use crate::wire::sa::PathRecord;
use crate::wire::{Address, Gid, Guid, Method, Request, Route};

#[derive(Clone, Debug, thiserror::Error)]
pub enum SaError {
    #[error(
        "the local port knows of no subnet manager, so there is no SA to ask; start one, or use a directed route (-D)"
    )]
    NoManager,
    #[error(transparent)]
    LocalPort(#[from] transport::Error),
    #[error(transparent)]
    Request(#[from] Error),
}

impl SaError {
    /// The `kind` of the JSON error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NoManager => "no_subnet_manager",
            Self::LocalPort(error) => error.kind(),
            Self::Request(error) => error.kind(),
        }
    }

    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Request(error) => error.advice(),
            _ => None,
        }
    }
}

impl Fabric {
    /// Where the SA is.
    pub fn sa_address(&self) -> Result<Address, SaError> {
        if let Some(lid) = self.settings.sm_lid {
            return Ok(lid.into());
        }
        let local = self.local_port()?;
        let lid = local.sm_lid.assigned().ok_or(SaError::NoManager)?;
        Ok(Address { route: Route::Lid(lid), sl: local.sm_sl })
    }

    /// The address of a port in the local port's subnet.
    pub async fn resolve_guid(&self, port_guid: Guid) -> Result<Address, SaError> {
        let local = self.local_port()?.gid;
        let prefix =
            Some(local.prefix()).filter(|&prefix| prefix != 0).unwrap_or(Gid::DEFAULT_PREFIX);
        self.resolve_gid(Gid::new(prefix, port_guid)).await
    }

    pub async fn resolve_gid(&self, gid: Gid) -> Result<Address, SaError> {
        let mut wanted = PathRecord::default();
        wanted.set_source_gid(self.local_port()?.gid);
        wanted.set_destination_gid(gid);
        let request = Request::carrying(self.sa_address()?, Method::GET, 0, &wanted)
            .with_component_mask(PathRecord::BY_SOURCE_GID | PathRecord::BY_DESTINATION_GID);
        let path: PathRecord = self.call(request).await?;
        Ok(Address { route: Route::Lid(path.destination_lid()), sl: path.sl() })
    }
}
