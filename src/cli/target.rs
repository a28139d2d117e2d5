//! Addresses on the command line. Parsing sends nothing; resolving may ask the fabric.

use super::{AddressKind, Context, Failure, Needs, ResultExt};
use crate::fabric::Fabric;
use crate::formats::number::{self, NumberError};
use crate::wire::{Address, DirectedPath, Guid, Lid, PathError, PortNumber, Route};

/// A port as the user named it.
#[derive(Clone, Debug)]
pub struct Target {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Known(Route),
    Name(String),
    Guid(Guid),
    /// A LID or a name, and a directed route onward from there.
    Mixed(Box<Form>, DirectedPath),
}

impl Target {
    /// Whether a word where a LID belongs is to be looked up. One that has no letter, or begins
    /// as hexadecimal does, is a slip in a number, and is refused before anything is sent.
    pub fn is_a_name(text: &str) -> bool {
        number::parse(text) == Err(NumberError::Malformed)
            && text.contains(char::is_alphabetic)
            && !text.trim().to_ascii_lowercase().starts_with("0x")
    }

    pub fn is_name(&self) -> bool {
        matches!(self.form, Form::Name(_))
    }

    /// The LID, if that is what was given.
    pub fn lid(&self) -> Option<Lid> {
        if let Form::Known(Route::Lid(lid)) = self.form { Some(lid) } else { None }
    }

    pub(super) fn not_the_manager(&self) -> String {
        not_the_manager(&self.text)
    }
}

fn unresolved(text: &str) -> String {
    format!("can't resolve destination port {text}")
}

fn not_the_manager(text: &str) -> String {
    format!("cannot resolve SM destination port {text}")
}

impl Context {
    /// An address of the kind that `-D`, `-L` or `-G` chose. A failure here or in
    /// [`resolve`](Self::resolve) carries the usual `iberror` line.
    pub fn target(&self, text: &str) -> Result<Target, Failure> {
        self.target_as(self.common.address_kind, text)
    }

    pub fn target_as(&self, kind: AddressKind, text: &str) -> Result<Target, Failure> {
        let form = match kind {
            AddressKind::Lid => self.lid_or_name(text),
            AddressKind::Directed => {
                directed_path(text).map(|path| Form::Known(Route::Directed(path)))
            }
            AddressKind::Guid => {
                self.number_in("GUID", text, 1..=u64::MAX).map(|guid| Form::Guid(Guid(guid)))
            }
        };
        Ok(Target { text: text.to_owned(), form: form.iberror(unresolved(text))? })
    }

    /// A LID, and a directed route onward from there.
    pub fn mixed_target(&self, lid: &str, path: &str) -> Result<Target, Failure> {
        let text = format!("{lid} {path}");
        let form =
            self.lid_or_name(lid).and_then(|via| Ok(Form::Mixed(via.into(), directed_path(path)?)));
        Ok(Target { form: form.iberror(unresolved(&text))?, text })
    }

    pub(super) fn manager_target(&self, text: &str) -> Result<Target, Failure> {
        self.target_as(AddressKind::Lid, text).iberror(not_the_manager(text))
    }

    fn lid_or_name(&self, text: &str) -> Result<Form, Failure> {
        if Target::is_a_name(text) {
            return Ok(Form::Name(text.to_owned()));
        }
        let lid = self.number_in("LID", text, 1..=Lid::LAST_UNICAST.0.into())?;
        Ok(Form::Known(Route::Lid(Lid(lid))))
    }

    /// A name gives its port's LID or, where that does not lead to it, a directed route.
    pub async fn resolve(&self, fabric: &Fabric, target: &Target) -> Result<Address, Failure> {
        self.address_of(fabric, &target.form, None).await.iberror(unresolved(&target.text))
    }

    /// For a command that has no use for a directed route.
    pub async fn resolve_lid(&self, fabric: &Fabric, target: &Target) -> Result<Lid, Failure> {
        let lid = match &target.form {
            Form::Name(name) => self.lid_named(fabric, name, None).await,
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
            return self.number(what, text).map(Lid);
        }
        let fabric = self.fabric(needs)?;
        fabric.block_on(self.lid_named(&fabric, text, None)).context(what)
    }

    /// The operands `[ADDRESS [PORT]]`. With no address, both are those of the local port.
    pub async fn resolve_port(
        &self,
        fabric: &Fabric,
        target: Option<Target>,
        port: Option<PortNumber>,
    ) -> Result<(Address, PortNumber), Failure> {
        if let Some(Target { form, text }) = target {
            let address = self.address_of(fabric, &form, port).await.iberror(unresolved(&text))?;
            return Ok((address, port.unwrap_or_default()));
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
                self.lid_named(fabric, name, port).await?.into()
            }
            Form::Name(name) => self.route_named(fabric, name, port).await?.into(),
            Form::Guid(guid) => {
                fabric.resolve_guid(*guid).await.context(format!("no path to port GUID {guid}"))?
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

fn directed_path(text: &str) -> Result<DirectedPath, Failure> {
    text.parse().map_err(Failure::invalid)
}
