//! Parses YAML and JSON, and keeps the line number of every field.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Budget, Spanned};

pub const MAX_BYTES: usize = 16 << 20;

/// An error in a file. The message never quotes the file, because the file may also hold Secrets.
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

/// The parser's limits for a tenant's file whose size is `bytes`. They stop YAML aliases from making it much larger.
pub fn tenant_budget(bytes: usize) -> Option<Budget> {
    serde_saphyr::budget! {
        max_nodes: (bytes + 16).min(100_000),
        max_total_scalar_bytes: (bytes * 16 + 64).min(8 << 20),
    }
}

/// Parses a tenant's file into objects, within the limits of [`tenant_budget`].
pub fn values(bytes: &[u8]) -> Result<Vec<Value>, Problem> {
    Ok(read(bytes, tenant_budget(bytes.len()))?.into_iter().map(|node| node.value()).collect())
}

/// Parses a file into its documents. A document that is a list is replaced by its items.
pub fn objects(bytes: &[u8]) -> Result<Vec<Node>, Problem> {
    read(bytes, serde_saphyr::budget! { max_documents: 20_000, max_nodes: 1_000_000, max_events: 4_000_000 })
}

fn read(bytes: &[u8], budget: Option<Budget>) -> Result<Vec<Node>, Problem> {
    let whole_file = |message: String| Problem { line: 1, message };
    if bytes.len() > MAX_BYTES {
        return Err(whole_file(format!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = decode(bytes).ok_or_else(|| whole_file("the file is not text in UTF-8 or UTF-16".into()))?;
    let text = separate_json(&text).unwrap_or(text);
    let options = serde_saphyr::options! {
        budget: budget,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // kubectl reads `defaultMode: 0644` as an octal number too.
        legacy_octal_numbers: true,
        with_snippet: false,
    };
    let parsed = serde_saphyr::from_str_multiple_with_options::<Spanned<Content>, Vec<_>>(&text, options);
    let documents = parsed.map_err(|error| Problem {
        line: error.location().map_or(1, |location| location.line()),
        message: format!(
            "not valid YAML or JSON: {}",
            error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
        ),
    })?;
    Ok(documents.into_iter().map(Node::from).flat_map(unpack).collect())
}

/// Replaces a `List` or a bare JSON array by its items.
fn unpack(node: Node) -> Vec<Node> {
    let is_list_kind = node.text("kind").is_some_and(|kind| kind.ends_with("List"));
    match node.content {
        Content::List(items) => items.into_iter().flat_map(unpack).collect(),
        Content::Map(mut fields) if is_list_kind => fields.remove("items").map(unpack).unwrap_or_default(),
        _ => vec![node],
    }
}

/// PowerShell's `>` writes UTF-16. Concatenated files can have a BOM at the start of each part.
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

/// Turns consecutive JSON objects, as `jq` prints them, into YAML documents. Line numbers do not change.
fn separate_json(text: &str) -> Option<String> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let (mut separated, mut done) = (String::new(), 0);
    while values.next().transpose().ok()?.is_some() {
        let piece = &text[done..values.byte_offset()];
        let (space, object) = piece.split_at(piece.find('{').filter(|start| piece[..*start].trim().is_empty())?);
        separated.extend([space, if space.ends_with('\n') { "--- " } else { "" }, object]);
        done += piece.len();
    }
    Some(separated)
}

pub struct Node {
    line: u64,
    content: Content,
}

enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(BTreeMap<String, Node>),
}

impl Node {
    pub fn text(&self, key: &str) -> Option<&str> {
        let Content::Map(fields) = &self.content else { return None };
        match &fields.get(key)?.content {
            Content::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// A null field counts as unset, as it does for the API server.
    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), field.value()))
                .filter(|(_, value)| !value.is_null())
                .collect(),
        }
    }

    /// An error at the line of the field `path`, such as `spec.imagePullSecrets[0].name`.
    pub fn problem(&self, path: &str, message: &str) -> Problem {
        // The message of a rule on the whole object starts with the path of the field.
        let (field_path, message) = if path.is_empty() {
            (message.split(' ').next().unwrap_or_default(), message.into())
        } else {
            (path, format!("{path}: {message}"))
        };
        Problem { line: self.line_of(field_path), message }
    }

    /// The line of the field. If the file lacks the field, this is the line of its nearest parent.
    fn line_of(&self, path: &str) -> u64 {
        let step = match &self.content {
            Content::Scalar(_) => None,
            Content::List(items) => path.strip_prefix('[').and_then(|path| {
                let (index, rest) = path.split_once(']')?;
                Some((items.get(index.parse::<usize>().ok()?)?, rest))
            }),
            Content::Map(fields) => {
                let path = path.strip_prefix('.').unwrap_or(path);
                // A key can contain dots, so the longest possible key is tried first.
                let mut ends = [path.len()].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(end, _)| end));
                ends.find_map(|end| Some((fields.get(&path[..end])?, &path[end..])))
            }
        };
        step.map_or(self.line, |(inner, rest)| inner.line_of(rest))
    }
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
        let mut fields = BTreeMap::new();
        while let Some((key, content)) = map.next_entry::<Spanned<String>, Content>()? {
            fields.insert(key.value, Node { line: key.referenced.line(), content });
        }
        Ok(Content::Map(fields))
    }
}
