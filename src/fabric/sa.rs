//! Asking the subnet administrator.

use std::fmt;

use super::{Cause, Error, Fabric, Settings};
use crate::engine::Reply;
use crate::error::{Classified, ErrorKind};
use crate::transport;
use crate::wire::sa::{self, PathRecord, Query, Record, Refusal};
use crate::wire::{
    Address, Class, ClassPortInfo, Gid, Guid, Key, Layout, MadStatus, Method, Request, Route,
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum SaError {
    #[error("the local port knows of no subnet manager, so there is no SA to ask")]
    NoManager,
    #[error(transparent)]
    LocalPort(#[from] transport::Error),
    #[error("{}{}", verdict(.0.cause()), .0)]
    Request(Error),
    #[error("the SA's table is malformed: each {0} in it is too short")]
    ShortRecords(&'static str),
}

/// Not derived, which would make the cause a source too, and so have it told twice.
impl From<Error> for SaError {
    fn from(error: Error) -> Self {
        Self::Request(error)
    }
}

fn is_busy(cause: &Cause) -> bool {
    let statuses = [MadStatus::BUSY, Refusal::NoResources.into()];
    statuses.map(Cause::Status).contains(cause)
}

/// Whether the SA is absent, busy or refuses, as the start of a message.
fn verdict(cause: &Cause) -> impl fmt::Display {
    fmt::from_fn(move |f| match cause {
        Cause::Timeout => f.write_str("the SA does not answer: "),
        _ if is_busy(cause) => f.write_str("the SA is busy: "),
        Cause::Status(status) => match Refusal::of(*status) {
            Some(refusal) => write!(f, "the SA refuses, because {refusal}: "),
            None => f.write_str("no SA there serves this request: "),
        },
        Cause::WrongAttribute | Cause::Transport(_) => Ok(()),
    })
}

impl SaError {
    /// Why the request failed, if it got as far as being made.
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Request(error) => Some(error.cause()),
            _ => None,
        }
    }
}

impl Classified for SaError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoManager => ErrorKind::NoSubnetManager,
            Self::LocalPort(error) => error.kind(),
            Self::Request(error) if is_busy(error.cause()) => ErrorKind::Busy,
            Self::Request(error) => error.kind(),
            Self::ShortRecords(_) => ErrorKind::BadReply,
        }
    }

    fn advice(&self) -> Option<&'static str> {
        match self.cause() {
            None if matches!(self, Self::NoManager) => {
                Some("start a subnet manager; until then only directed routes (-D) work")
            }
            Some(Cause::Timeout) => Some(
                "`sminfo` tells whether a subnet manager runs; one that does may need longer (-t), \
                 and ignores a request with the wrong SM_Key",
            ),
            Some(cause) if is_busy(cause) => Some("try again later, or ask for fewer records"),
            _ => None,
        }
    }
}

impl Fabric {
    pub fn with_sa_key(&self, sa_key: Key) -> Self {
        Self { settings: Settings { sa_key, ..self.settings }, ..self.clone() }
    }

    /// Where the SA is.
    pub fn sa_address(&self) -> Result<Address, SaError> {
        if let Some(lid) = self.settings.sm_lid {
            return Ok(lid.into());
        }
        let local = self.local_port()?;
        let lid = local.sm_lid.assigned().ok_or(SaError::NoManager)?;
        Ok(Address { route: Route::Lid(lid), sl: local.sm_sl })
    }

    /// Every record that matches, however many there are, in the SA's order.
    pub fn sa_table<R: Record>(
        &self,
        query: &Query<R>,
    ) -> impl Future<Output = Result<Vec<R>, SaError>> + use<R> {
        let request = self.sa_request(|to| query.request(to, Method::GET_TABLE));
        let reply = request.map(|request| self.request(R::NAME, request));
        async { sa::read_table(&reply?.await?.mad).ok_or(SaError::ShortRecords(R::NAME)) }
    }

    /// Gets, sets or deletes one record.
    pub async fn sa_record<R: Record>(
        &self,
        method: Method,
        query: &Query<R>,
    ) -> Result<R, SaError> {
        Ok(self.call(self.sa_request(|to| query.request(to, method))?).await?)
    }

    pub async fn sa_class_port_info(&self) -> Result<ClassPortInfo, SaError> {
        let request =
            self.sa_request(|to| Request::new(to, Class::SA, Method::GET, ClassPortInfo::ID, 0))?;
        let Reply { mad, .. } = self.request(ClassPortInfo::NAME, request).await?;
        Ok(ClassPortInfo::from_bytes(mad.payload()))
    }

    fn sa_request(&self, to: impl FnOnce(Address) -> Request) -> Result<Request, SaError> {
        Ok(to(self.sa_address()?).with_key(self.settings.sa_key))
    }

    /// The GID of a port in the local port's subnet.
    pub fn gid_of(&self, port_guid: Guid) -> Result<Gid, transport::Error> {
        let prefix = Some(self.local_port()?.gid.prefix()).filter(|&prefix| prefix != 0);
        Ok(Gid::new(prefix.unwrap_or(Gid::DEFAULT_PREFIX), port_guid))
    }

    pub async fn resolve_guid(&self, port_guid: Guid) -> Result<Address, SaError> {
        self.resolve_gid(self.gid_of(port_guid)?).await
    }

    pub async fn resolve_gid(&self, gid: Gid) -> Result<Address, SaError> {
        let query = Query::all()
            .with(PathRecord::set_source_gid, self.local_port()?.gid)
            .with(PathRecord::set_destination_gid, gid);
        // Paths need no SM_Key, and a stale one in the configuration would silence the SA.
        let path = self.with_sa_key(Key(0)).sa_record(Method::GET, &query).await?;
        Ok(Address { route: Route::Lid(path.destination_lid()), sl: path.sl() })
    }
}
