//! The facts in JSON: the types at each path, and the words that coded fields hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::facts::Facts;

/// The ends of the paths whose strings are words that a program would compare with.
const CODED: &str = "\
    .action .attribute .change .check .checks[] .commands[] .effect .event .failure .fields[].name \
    .files[] .id .kind left_out[].reason .link_layer .method .missing .node_type .not_compared[] \
    .not_recorded[] .parts[] .physical_state .role .saturated[] _selector .severity .shell .state \
    .status .subnet_manager .suppressed[] .table .this_host .trap";

pub fn document(output: &str) -> Result<Facts, String> {
    Shape::of([output])
}

pub fn lines(output: &str) -> Result<Facts, String> {
    Shape::of(output.lines())
}

/// Only the ids and the other words, for reports of `check` whose keys are recorded elsewhere.
pub fn findings(output: &str) -> Result<Facts, String> {
    let mut facts = document(output)?;
    facts.retain(|fact| fact.contains(" = "));
    Ok(facts)
}

#[derive(Default)]
struct Shape {
    /// The type of every value at each path.
    types: BTreeMap<String, Vec<&'static str>>,
    words: Facts,
}

impl Shape {
    fn of<'a>(documents: impl IntoIterator<Item = &'a str>) -> Result<Facts, String> {
        let mut shape = Self::default();
        for document in documents {
            let mut parser = serde_json::Deserializer::from_str(document);
            let parsed = Place { shape: &mut shape, path: String::new() }.deserialize(&mut parser);
            parsed.and_then(|()| parser.end()).map_err(|error| format!("bad JSON: {error}"))?;
        }
        Ok(shape.facts())
    }

    fn facts(&self) -> Facts {
        let mut facts = self.words.clone();
        for (path, types) in &self.types {
            let mut names = Vec::from_iter(BTreeSet::from_iter(types.iter().copied()));
            if types.len() < self.objects_around(path) {
                names.push("absent");
            }
            let path = path.strip_prefix('.').unwrap_or("(document)");
            facts.insert(format!("{path}: {}", names.join(" or ")));
        }
        facts
    }

    /// How many objects could have had the key that the path ends with.
    fn objects_around(&self, path: &str) -> usize {
        match path.rsplit_once('.') {
            Some((parent, key)) if !key.ends_with("[]") => {
                self.types[parent].iter().filter(|&&name| name == "object").count()
            }
            _ => 0,
        }
    }
}

/// Notes a value as it is parsed, since `serde_json::Value` would hide a repeated key.
struct Place<'a> {
    shape: &'a mut Shape,
    path: String,
}

impl Place<'_> {
    fn holds<E>(self, name: &'static str) -> Result<(), E> {
        self.shape.types.entry(self.path).or_default().push(name);
        Ok(())
    }

    fn inner(&mut self, step: &str) -> Place<'_> {
        Place { shape: self.shape, path: format!("{}{step}", self.path) }
    }
}

impl<'de> DeserializeSeed<'de> for Place<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Place<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.holds("null")
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        self.holds("boolean")
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        self.holds("integer")
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        self.holds("integer")
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        self.holds("float")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        if CODED.split(' ').any(|end| self.path.ends_with(end)) {
            self.shape.words.insert(format!("{} = {text}", &self.path[1..]));
        }
        let is_guid = text.len() == 18 && text.starts_with("0x");
        self.holds(if is_guid { "guid" } else { "string" })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<(), A::Error> {
        while array.next_element_seed(self.inner("[]"))?.is_some() {}
        self.holds("array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        let mut keys = BTreeSet::new();
        while let Some(key) = object.next_key::<String>()? {
            object.next_value_seed(self.inner(&format!(".{key}")))?;
            if let Some(key) = keys.replace(key) {
                return Err(Error::custom(format!("the key {}.{key} is repeated", self.path)));
            }
        }
        self.holds("object")
    }
}

#[test]
fn malformed_output_is_refused() {
    for output in ["", "{} {}", "{}\nwarning", "{\"a\": [", r#"{"a": [{"b": 1, "b": 1}]}"#] {
        assert!(document(output).is_err(), "{output}");
    }
    assert!(lines("{}\n{}\n").is_ok());
    assert!(lines("{\n}\n").is_err());
}
