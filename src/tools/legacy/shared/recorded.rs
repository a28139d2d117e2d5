//! Attributes of an imported fabric, in which only some fields hold facts.

use serde::Serialize;

use crate::formats::json::Object;
use crate::model::Facts;
use crate::wire::{Field, Keys, Layout};

/// An attribute's fields, with `null` for those that were not recorded.
pub fn json<L: Layout>(attribute: &L, facts: Facts, keys: Keys) -> impl Serialize + use<L> {
    let value = |field: &Field| facts.covers(field).then(|| field.json(attribute.bytes(), keys));
    Object::from_iter(L::FIELDS.iter().map(|field| (field.name, value(field))))
}
