//! What a dry run would have sent.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::error::place;
use crate::wire::{Attribute, Field, Keys, Lid, Request, Route};

/// A change that was withheld. It never shows a key.
#[derive(Clone, Debug, Serialize)]
pub struct Withheld {
    method: String,
    attribute: &'static str,
    modifier: u32,
    to: Route,
    fields: Vec<ChangedField>,
}

#[derive(Clone, Debug, Serialize)]
struct ChangedField {
    name: &'static str,
    old: Value,
    new: Value,
    #[serde(skip)]
    text: String,
}

impl ChangedField {
    fn new(field: &Field, old: Option<&[u8]>, new: &[u8]) -> Self {
        let from =
            old.map(|old| format!("{} -> ", field.text(old, Keys::Hidden))).unwrap_or_default();
        Self {
            name: field.name,
            old: old.map(|old| field.json(old, Keys::Hidden)).unwrap_or_default(),
            new: field.json(new, Keys::Hidden),
            text: format!("{}: {from}{}", field.label, field.text(new, Keys::Hidden)),
        }
    }
}

impl Withheld {
    fn new(attribute: &'static str, request: &Request, fields: Vec<ChangedField>) -> Self {
        Self {
            method: request.method.to_string(),
            attribute,
            modifier: request.modifier,
            to: request.to.route,
            fields,
        }
    }

    pub(super) fn lid(&self) -> Option<Lid> {
        self.to.lid()
    }

    /// Lists the fields that differ from `old` or, without it, that are not zero.
    pub(super) fn of_attribute<A: Attribute>(request: &Request, old: Option<&A>) -> Self {
        if A::FIELDS.is_empty() {
            return Self::of_bytes(A::NAME, request);
        }
        let new: A = request.encode(0).mad.attribute();
        let base = old.cloned().unwrap_or_default();
        let differs = |field: &&Field| {
            field.json(base.bytes(), Keys::Shown) != field.json(new.bytes(), Keys::Shown)
                || field.read(base.bytes()) != field.read(new.bytes())
        };
        let describe = |field| ChangedField::new(field, old.map(A::bytes), new.bytes());
        Self::new(A::NAME, request, A::FIELDS.iter().filter(differs).map(describe).collect())
    }

    /// For an attribute with no table: its bytes, up to the last that is not zero.
    pub(super) fn of_bytes(attribute: &'static str, request: &Request) -> Self {
        let mad = request.encode(0).mad;
        let used = mad.payload().iter().rposition(|&byte| byte != 0).map_or(1, |last| last + 1);
        let hex: String = mad.payload()[..used].iter().map(|byte| format!("{byte:02x}")).collect();
        let field = ChangedField {
            name: "data",
            old: Value::Null,
            text: format!("Data: {hex}"),
            new: hex.into(),
        };
        Self::new(attribute, request, vec![field])
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, attribute, modifier, to, fields } = self;
        writeln!(
            f,
            "Dry run, not sent: {method} {attribute} (modifier {modifier:#x}) at {}",
            place(to)
        )?;
        fields.iter().try_for_each(|field| writeln!(f, "  {}", field.text))
    }
}
