//! Addresses on the command line. Parsing sends nothing; resolving may ask the fabric.

use super::{AddressKind, Context, Failure, ResultExt};
use crate::fabric::Fabric;
use crate::wire::{Address, DirectedPath, Gid, Guid, Lid, Route};

/// A port as the user named it.
#[derive(Clone, Debug)]
pub struct Target {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Known(Route),
    Guid(Guid),
    Gid(Gid),
    Mixed(Lid, DirectedPath),
}

fn unresolved(text: &str) -> String {
    format!("can't resolve destination port {text}")
}

impl Context {
    /// An address of the kind that `-D`, `-L` or `-G` chose. A failure here or in
    /// [`resolve`](Self::resolve) carries the usual `iberror` line.
    pub fn target(&self, text: &str) -> Result<Target, Failure> {
        self.target_as(self.common.address_kind, text)
    }

    pub fn target_as(&self, kind: AddressKind, text: &str) -> Result<Target, Failure> {
        let form = match kind {
            AddressKind::Lid => self.unicast_lid(text).map(|lid| Form::Known(Route::Lid(lid))),
            AddressKind::Directed => {
                directed_path(text).map(|path| Form::Known(Route::Directed(path)))
            }
            AddressKind::Guid => {
                self.number_in("GUID", text, 1..=u64::MAX).map(|guid| Form::Guid(Guid(guid)))
            }
            AddressKind::Gid => text
                .trim()
                .parse()
                .map(Form::Gid)
                .map_err(|_| Failure::invalid(format!("{text:?} is not a GID"))),
        };
        Ok(Target { text: text.to_owned(), form: form.iberror(unresolved(text))? })
    }

    /// A LID, and a directed route onward from there.
    pub fn mixed_target(&self, lid: &str, path: &str) -> Result<Target, Failure> {
        let text = format!("{lid} {path}");
        let form = self.unicast_lid(lid).and_then(|lid| Ok(Form::Mixed(lid, directed_path(path)?)));
        Ok(Target { form: form.iberror(unresolved(&text))?, text })
    }

    pub async fn resolve(&self, fabric: &Fabric, target: &Target) -> Result<Address, Failure> {
        let address = async {
            Ok::<_, Failure>(match target.form {
                Form::Known(route) => route.into(),
                Form::Guid(guid) => fabric
                    .resolve_guid(guid)
                    .await
                    .context(format!("no path to port GUID {guid}"))?,
                Form::Gid(gid) => {
                    fabric.resolve_gid(gid).await.context(format!("no path to GID {gid}"))?
                }
                Form::Mixed(via, path) => {
                    Route::Mixed { via, source: fabric.local_port()?.lid, path }.into()
                }
            })
        };
        address.await.iberror(unresolved(&target.text))
    }

    fn unicast_lid(&self, text: &str) -> Result<Lid, Failure> {
        self.number_in("LID", text, 1..=Lid::LAST_UNICAST.0.into()).map(Lid)
    }
}

fn directed_path(text: &str) -> Result<DirectedPath, Failure> {
    text.parse().map_err(Failure::invalid)
}
