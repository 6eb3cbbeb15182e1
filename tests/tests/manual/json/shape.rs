//! Describes the keys and types that a command's outputs have between them.

use std::collections::BTreeMap;

use serde_json::Value;

/// The objects that many commands print, each with the keys by which it is recognised. The page
/// describes each of them once.
const SHARED: [(&str, &[&str]); 14] = [
    ("Fabric", &["switches", "other_nodes"]),
    ("Finding", &["id", "rule", "places"]),
    ("Place", &["end", "peer", "linked"]),
    ("End", &["name", "node_guid", "port", "cage", "lid"]),
    ("Unchecked part", &["what", "reason"]),
    ("Error", &["message", "node_guid", "port"]),
    ("Counters", &["symbol_error_counter", "link_downed_counter"]),
    ("Counter", &["value", "saturated"]),
    ("Physical layer of a port", &["fec", "raw_ber", "histogram"]),
    ("Traffic of a port", &["end", "peer", "line_rate"]),
    ("Port of a path", &["state", "phy", "counters", "node_guid", "port"]),
    ("PortInfo", &["gid_prefix", "link_width_enabled"]),
    ("ExtendedPortInfo", &["state_change_enable", "link_speed_supported"]),
    ("ClassPortInfo", &["base_version", "redirect_gid"]),
];

/// Larger objects have the keys of these too, so each may have only one more key than is listed.
const SMALL: [&str; 3] = ["End", "Error", "Counter"];

/// Every output has these keys, so the page does not list them for each command.
const ALWAYS: [&str; 2] = ["schema", "errors"];

/// The types that were seen at one place of the output.
#[derive(Default)]
struct Shape {
    /// Such as `number`, or the link to a shared object.
    types: Vec<String>,
    /// The shape of the items, if it was a list.
    items: Option<Box<Shape>>,
    /// Its keys in the order of the output, if it was an object.
    keys: Vec<(String, Shape)>,
}

/// Remembers the shared objects of all the outputs that it has described.
#[derive(Default)]
pub(super) struct Shapes {
    /// By their index in [`SHARED`].
    shared: BTreeMap<usize, Shape>,
}

impl Shapes {
    /// A list with an item for the top level, and for each object below it.
    pub(super) fn describe(&mut self, outputs: &[Value]) -> String {
        let mut shape = Shape::default();
        outputs.iter().for_each(|output| self.add_keys(&mut shape, output));
        shape.keys.retain(|(key, _)| !ALWAYS.contains(&key.as_str()));
        shape.list("")
    }

    pub(super) fn describe_shared(&self) -> String {
        let section = |(index, (name, _))| {
            let shape =
                self.shared.get(&index).unwrap_or_else(|| panic!("no run printed a {name}"));
            format!("\n### {name}\n\n{}", shape.list(""))
        };
        SHARED.into_iter().enumerate().map(section).collect()
    }

    fn add_keys(&mut self, shape: &mut Shape, object: &Value) {
        for (key, value) in object.as_object().expect("an object") {
            let index = shape.keys.iter().position(|(own, _)| own == key).unwrap_or_else(|| {
                shape.keys.push((key.clone(), Shape::default()));
                shape.keys.len() - 1
            });
            match key.as_str() {
                // The keys of these objects are names, which depend on the fabric and its faults.
                "values" | "thresholds" => shape.keys[index].1.add_type("object of numbers"),
                "labels" | "unknown" => shape.keys[index].1.add_type("object of strings"),
                _ => self.add(&mut shape.keys[index].1, value),
            }
        }
    }

    fn add(&mut self, shape: &mut Shape, value: &Value) {
        match value {
            Value::Null => {}
            Value::Bool(_) => shape.add_type("boolean"),
            Value::Number(_) => shape.add_type("number"),
            Value::String(_) => shape.add_type("string"),
            Value::Array(items) => {
                let inner = shape.items.get_or_insert_default();
                items.iter().for_each(|item| self.add(inner, item));
            }
            Value::Object(object) => {
                let found = SHARED.iter().position(|(name, keys)| {
                    let has_keys = keys.iter().all(|key| object.contains_key(*key));
                    has_keys && !(SMALL.contains(name) && object.len() > keys.len() + 1)
                });
                let Some(index) = found else {
                    shape.add_type("object");
                    return self.add_keys(shape, value);
                };
                let name = SHARED[index].0;
                shape.add_type(&format!("[{name}](#{})", name.to_lowercase().replace(' ', "-")));
                let mut shared = self.shared.remove(&index).unwrap_or_default();
                self.add_keys(&mut shared, value);
                self.shared.insert(index, shared);
            }
        }
    }
}

impl Shape {
    fn add_type(&mut self, name: &str) {
        if !self.types.iter().any(|own| own == name) {
            self.types.push(name.into());
        }
    }

    /// Such as `list of strings`. It is empty if the value was always `null`.
    fn type_name(&self) -> String {
        let list = self.items.as_ref().map(|items| match items.type_name() {
            name if name.is_empty() => "list".into(),
            name if name.contains([' ', '[']) => format!("list of {name}"),
            name => format!("list of {name}s"),
        });
        Vec::from_iter(self.types.iter().cloned().chain(list)).join(" or ")
    }

    fn list(&self, path: &str) -> String {
        let mut text =
            self.items.as_ref().map_or(String::new(), |own| own.list(&format!("{path}[]")));
        if self.keys.is_empty() {
            return text;
        }
        let keys = self.keys.iter().map(|(key, shape)| match shape.type_name() {
            name if name.is_empty() => format!("`{key}`"),
            name => format!("`{key}` ({name})"),
        });
        let (place, dot) = match path {
            "" => ("Keys".into(), ""),
            _ => (format!("In `{path}`"), "."),
        };
        text += &format!("- **{place}:** {}\n", Vec::from_iter(keys).join(", "));
        text.extend(self.keys.iter().map(|(key, shape)| shape.list(&format!("{path}{dot}{key}"))));
        text
    }
}
