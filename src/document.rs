//! YAML and JSON with the line of every field.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

pub const MAX_BYTES: usize = 16 << 20;

/// Something wrong in a file. It never quotes the file, which may hold Secrets too.
#[derive(Debug, PartialEq)]
pub struct Problem {
    pub line: u64,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

pub fn values(bytes: &[u8]) -> Result<Vec<Value>, Problem> {
    Ok(objects(bytes)?.into_iter().map(|node| Document::from(node).value).collect())
}

/// The documents of a file, and the items of those that are lists.
pub fn objects(bytes: &[u8]) -> Result<Vec<Node>, Problem> {
    let whole_file = |message: String| Problem { line: 1, message };
    if bytes.len() > MAX_BYTES {
        return Err(whole_file(format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = decode(bytes).ok_or_else(|| whole_file("the file is not text in UTF-8 or UTF-16".into()))?;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_documents: 20_000, max_nodes: 1_000_000, max_events: 4_000_000 },
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // As kubectl reads `defaultMode: 0644`.
        legacy_octal_numbers: true,
        with_snippet: false,
    };
    let parsed =
        serde_saphyr::from_str_multiple_with_options::<Spanned<Content>, Vec<_>>(&separate_json(text), options);
    let documents = parsed.map_err(|error| Problem {
        line: error.location().map_or(1, |location| location.line()),
        message: format!(
            "not valid YAML or JSON: {}",
            error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
        ),
    })?;
    Ok(documents.into_iter().map(Node::from).flat_map(unpack).collect())
}

/// Unpacks a `List`, and a bare JSON array.
fn unpack(node: Node) -> Vec<Node> {
    match node.into_items() {
        Ok(items) => items.into_iter().flat_map(unpack).collect(),
        Err(object) => vec![object],
    }
}

/// PowerShell's `>` writes UTF-16, and joined files carry a BOM at the start of each part.
fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).ok()?,
    };
    Some(text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).collect())
}

/// Makes YAML documents of JSON objects that follow one another, as `jq` prints them, and moves no line.
fn separate_json(text: String) -> String {
    let values = serde_json::Deserializer::from_str(&text).into_iter::<serde::de::IgnoredAny>();
    if text.trim_start().starts_with('{') && values.into_iter().all(|value| value.is_ok()) {
        text.replace("\n{", "\n--- {")
    } else {
        text
    }
}

pub struct Node {
    line: u64,
    content: Content,
}

enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    pub fn text(&self, key: &str) -> Option<&str> {
        let Content::Map(fields) = &self.content else { return None };
        match &fields.iter().find(|(name, _)| name == key)?.1.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// The items of a list, or of a Kubernetes `List`.
    fn into_items(self) -> Result<Vec<Node>, Node> {
        let says_list = self.text("kind").is_some_and(|kind| kind.ends_with("List"));
        match self.content {
            Content::List(items) => Ok(items),
            Content::Map(fields) if says_list => {
                Ok(fields.into_iter().filter(|(key, _)| key == "items").map(|(_, items)| items).collect())
            }
            _ => Err(self),
        }
    }
}

/// One object, with the lines of its fields by path, such as `spec.imagePullSecrets[0].name`.
pub struct Document {
    pub value: Value,
    lines: BTreeMap<String, u64>,
}

impl Document {
    /// Points at the field, or at the nearest one around it that the file has.
    pub fn problem(&self, path: &str, message: &str) -> Problem {
        // A rule on the whole object names its field in the message.
        let (place, message) = if path.is_empty() {
            (message.split(' ').next().unwrap_or_default(), message.into())
        } else {
            (path, format!("{path}: {message}"))
        };
        let around = place.rmatch_indices(['.', '[']).map(|(end, _)| &place[..end]);
        let line = [place].into_iter().chain(around).chain([""]).find_map(|path| self.lines.get(path));
        Problem { line: line.copied().unwrap_or(1), message }
    }
}

impl From<Node> for Document {
    fn from(node: Node) -> Self {
        let mut lines = BTreeMap::new();
        Self { value: flatten(node, String::new(), &mut lines), lines }
    }
}

pub fn child_path(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

/// A null field counts as unset, as it does for the API server.
fn flatten(node: Node, path: String, lines: &mut BTreeMap<String, u64>) -> Value {
    let value = match node.content {
        Content::Scalar(value) => value,
        Content::List(items) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| flatten(item, format!("{path}[{index}]"), lines))
            .collect(),
        Content::Map(fields) => {
            let values = fields.into_iter().map(|(key, field)| (flatten(field, child_path(&path, &key), lines), key));
            values.filter(|(value, _)| !value.is_null()).map(|(value, key)| (key, value)).collect()
        }
    };
    lines.insert(path, node.line);
    value
}

impl From<Spanned<Content>> for Node {
    fn from(spanned: Spanned<Content>) -> Self {
        Self { line: spanned.referenced.line(), content: spanned.value }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Content, E> {
            Ok(Content::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Content, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<Spanned<Content>>()? {
            items.push(item.into());
        }
        Ok(Content::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
        let mut fields = Vec::new();
        while let Some((key, content)) = map.next_entry::<Spanned<String>, Content>()? {
            fields.push((key.value, Node { line: key.referenced.line(), content }));
        }
        Ok(Content::Map(fields))
    }
}
