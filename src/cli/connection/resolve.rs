//! From an address on the command line to one on the wire, which may take asking the fabric.

use super::{Connection, Needs};
use crate::cli::arguments::{Form, unresolved};
use crate::cli::{Failure, PortName, ResultExt, Target};
use crate::fabric::Fabric;
use crate::wire::{Address, DirectedPath, Lid, PathError, PortNumber, Route};

impl Connection {
    /// A name gives its port's LID or, where that does not lead to it, a directed route.
    pub async fn resolve(&self, fabric: &Fabric, target: &Target) -> Result<Address, Failure> {
        self.address_of(fabric, &target.form, None).await.iberror(unresolved(&target.text))
    }

    /// For a command that sends GMPs, though it may need SMPs too.
    pub async fn resolve_agent(
        &self,
        fabric: &Fabric,
        target: &Target,
    ) -> Result<Address, Failure> {
        let Form::Name(name) = &target.form else { return self.resolve(fabric, target).await };
        Ok(self.agent_named(fabric, name, None).await.iberror(unresolved(&target.text))?.into())
    }

    /// For a command that has no use for a directed route.
    pub async fn resolve_lid(&self, fabric: &Fabric, target: &Target) -> Result<Lid, Failure> {
        let lid = match &target.form {
            Form::Name(name) => self.lid_named(fabric, name).await,
            form => self.address_of(fabric, form, None).await.and_then(|address| {
                address.route.lid().ok_or_else(|| Failure::invalid("a directed route is no LID"))
            }),
        };
        lid.iberror(unresolved(&target.text))
    }

    /// A LID that is a value rather than a destination, such as the end of a range, and so may be
    /// any number. A name opens the fabric, so parse the other numbers first.
    pub fn lid_value(&self, what: &str, text: &str, needs: Needs) -> Result<Lid, Failure> {
        if !Target::is_a_name(text) {
            return self.args.number(what, text).map(Lid);
        }
        let fabric = self.fabric(needs)?;
        fabric.block_on(self.lid_named(&fabric, text)).context(what)
    }

    /// The operands `[ADDRESS [PORT]]`. With no address, both are those of the local port.
    pub async fn resolve_port(
        &self,
        fabric: &Fabric,
        target: Option<Target>,
        port: Option<PortName>,
    ) -> Result<(Address, PortNumber), Failure> {
        if let Some(target) = target {
            let address = self
                .address_of(fabric, &target.form, port.as_ref().and_then(PortName::number))
                .await
                .iberror(unresolved(&target.text))?;
            let port = port.unwrap_or(PortName::Number(PortNumber::MANAGEMENT));
            return Ok((address, self.port_number(fabric, address, &port).await?));
        }
        let local = fabric.local_port()?;
        let by_lid = local.lid.is_unicast() || self.needs.get() == Needs::GmpsOnly;
        let route = if by_lid { Route::Lid(local.lid) } else { Route::LOCAL };
        Ok((Address { route, sl: local.sm_sl }, local.number))
    }

    /// `port` chooses among the ports of an adapter that is named.
    async fn address_of(
        &self,
        fabric: &Fabric,
        form: &Form,
        port: Option<PortNumber>,
    ) -> Result<Address, Failure> {
        Ok(match form {
            Form::Known(route) => (*route).into(),
            Form::Name(name) if self.needs.get() == Needs::GmpsOnly => {
                self.agent_named(fabric, name, port).await?.into()
            }
            Form::Name(name) => self.route_named(fabric, name, port).await?.into(),
            Form::Guid(guid) => {
                let found = fabric.resolve_guid(*guid).await;
                let address = found.context(format!("no path to port GUID {guid}"))?;
                if let (true, Route::Lid(lid)) = (self.will_change.get(), address.route) {
                    self.confirm_lid(fabric, lid, *guid).await?;
                }
                address
            }
            Form::Mixed(via, path) => {
                let via = Box::pin(self.address_of(fabric, via, None)).await?.route;
                onward(via, *path, fabric.local_port()?.lid)?.into()
            }
        })
    }
}

fn onward(via: Route, path: DirectedPath, source: Lid) -> Result<Route, Failure> {
    match via {
        Route::Lid(via) => Ok(Route::Mixed { via, source, path }),
        _ => path
            .hops()
            .try_fold(via, |route, port| route.then(port, source))
            .ok_or_else(|| Failure::invalid(PathError::TooLong)),
    }
}
