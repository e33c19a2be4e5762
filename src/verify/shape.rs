//! A small language for what a payload must look like, and its one checker.

use super::Code;
use super::defect::{Cure, Defect, quote};
use crate::json::Node;

/// More than this in one row tells nothing new.
const MOST_VIOLATIONS: usize = 32;

pub(crate) type Members = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Any,
    Text,
    /// A string that is not empty.
    Name,
    Bool,
    /// A whole number from the first to the second.
    Integer(i64, i64),
    /// A finite number from this one up.
    Number(f64),
    Word(&'static [&'static str]),
    /// Exactly this JSON.
    Literal(&'static str),
    OrNull(&'static Shape),
    List(&'static Shape),
    Object {
        required: Members,
        optional: Members,
        exact: bool,
    },
    /// An object whose shape goes by one of its members, which the cases need not list.
    By(&'static str, Members, &'static Shape),
    /// The first shape up to this format version, and the second after it.
    Until(u64, &'static Shape, &'static Shape),
    /// A shape with a further condition, and the words for it.
    Where(&'static Shape, fn(Node<'_>) -> bool, &'static str),
    /// A shape that is mended in a way of its own.
    As(Part, &'static Shape),
    /// Nothing fits.
    Never,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Time,
    MessageId,
    /// What somebody said: if it is not there, it is lost.
    Said,
    Content,
    Block,
    Source,
    EndReason,
    DescriptorVersion,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Problem {
    Unexpected,
    Missing,
    /// An optional member is ill-formed.
    Dispensable,
    Wrong,
}

#[derive(Clone)]
pub(crate) struct Violation {
    pub(crate) path: Vec<String>,
    pub(crate) problem: Problem,
    pub(crate) shape: Shape,
}

macro_rules! object {
    ($exact:literal $($key:literal: $shape:expr),* $(; $($optional:literal: $other:expr),*)?) => {
        $crate::verify::shape::Shape::Object {
            required: &[$(($key, $shape)),*],
            optional: &[$($(($optional, $other)),*)?],
            exact: $exact,
        }
    };
}

/// An object with these members and no others. Those after the semicolon are optional.
macro_rules! exact {
    ($($members:tt)*) => { $crate::verify::shape::object!(true $($members)*) };
}

/// As [`exact`], but other members are let be.
macro_rules! open {
    ($($members:tt)*) => { $crate::verify::shape::object!(false $($members)*) };
}

pub(super) use {exact, object, open};

impl Shape {
    pub(super) fn violations(self, value: Node<'_>, version: u64) -> Vec<Violation> {
        let mut checker = Checker { version, found: Vec::new() };
        checker.check(&self, value, &[]);
        checker.found
    }

    fn describe(self) -> String {
        match self {
            Self::Text => "a string".into(),
            Self::Name => "a non-empty string".into(),
            Self::Bool => "true or false".into(),
            Self::Integer(i64::MIN, _) => "a whole number".into(),
            Self::Integer(least, i64::MAX) => format!("a whole number from {least} up to 2^53 - 1"),
            Self::Integer(least, most) => format!("a whole number from {least} to {most}"),
            Self::Number(_) => "a number in range".into(),
            Self::Word(words) => words.join(" or "),
            Self::Literal(text) | Self::Where(_, _, text) => text.into(),
            Self::OrNull(shape) | Self::As(_, shape) | Self::Until(_, _, shape) => shape.describe(),
            Self::List(_) => "an array".into(),
            Self::Object { .. } | Self::By(..) => "an object".into(),
            Self::Any | Self::Never => "of a kind that this format allows here".into(),
        }
    }
}

struct Checker {
    version: u64,
    found: Vec<Violation>,
}

impl Checker {
    /// `tags` are the members that chose this shape.
    fn check(&mut self, shape: &Shape, value: Node<'_>, tags: &[&str]) {
        let before = self.found.len();
        let fits = match *shape {
            Shape::Any => true,
            Shape::Text => value.is_string(),
            Shape::Name => value.is_name(),
            Shape::Bool => matches!(value.bytes(), b"true" | b"false"),
            Shape::Integer(least, most) => {
                integer(value).is_some_and(|n| (least..=most).contains(&n))
            }
            Shape::Number(least) => value.number().is_some_and(|n| n.is_finite() && n >= least),
            Shape::Word(words) => value.text().is_some_and(|text| words.contains(&&*text)),
            Shape::Literal(text) => value.digest() == Node::new(text.as_bytes()).digest(),
            Shape::Never => false,
            Shape::OrNull(_) if value.bytes() == b"null" => true,
            Shape::OrNull(inner) => return self.check(inner, value, tags),
            Shape::Until(last, old, new) => {
                return self.check(if self.version <= last { old } else { new }, value, tags);
            }
            Shape::As(_, inner) => {
                self.check(inner, value, tags);
                let own = self.found[before..].iter_mut().filter(|found| found.path.is_empty());
                return own.for_each(|found| found.shape = *shape);
            }
            Shape::Where(inner, holds, _) => {
                self.check(inner, value, tags);
                self.found.len() > before || holds(value)
            }
            Shape::List(item) => {
                for (index, value) in value.items().enumerate() {
                    self.descend(item, value, false, || index.to_string());
                }
                value.is_array()
            }
            Shape::By(key, cases, other) if value.is_object() => {
                let tag = value.get(key).text();
                let case = cases.iter().find(|(word, _)| Some(*word) == tag.as_deref());
                // Choices nest two deep at most.
                let tags = [key, tags.first().unwrap_or(&key)];
                return self.check(case.map_or(other, |(_, shape)| shape), value, &tags);
            }
            Shape::Object { required, optional, exact } if value.is_object() => {
                return self.object(required, optional, exact.then_some(tags), value);
            }
            Shape::By(..) | Shape::Object { .. } => false,
        };
        if !fits {
            self.report(Vec::new(), Problem::Wrong, *shape);
        }
    }

    /// With `only_besides`, no members but the listed ones and those may be there.
    fn object(
        &mut self,
        required: Members,
        optional: Members,
        only_besides: Option<&[&str]>,
        value: Node<'_>,
    ) {
        const MOST_MEMBERS: usize = 16;
        let mut values = [Node::default(); MOST_MEMBERS];
        let listed = || required.iter().chain(optional);
        value.members(|key, member| match listed().position(|(name, _)| name.as_bytes() == key) {
            Some(index) => values[index] = member,
            None if only_besides
                .is_some_and(|tags| tags.iter().all(|tag| tag.as_bytes() != key)) =>
            {
                self.report(
                    vec![String::from_utf8_lossy(key).into()],
                    Problem::Unexpected,
                    Shape::Never,
                );
            }
            None => {}
        });
        for (index, ((name, shape), member)) in listed().zip(values).enumerate() {
            if member.exists() {
                self.descend(shape, member, index >= required.len(), || (*name).into());
            } else if index < required.len() {
                self.report(vec![(*name).into()], Problem::Missing, *shape);
            }
        }
    }

    fn descend(
        &mut self,
        shape: &Shape,
        value: Node<'_>,
        optional: bool,
        key: impl Fn() -> String,
    ) {
        let before = self.found.len();
        self.check(shape, value, &[]);
        for found in &mut self.found[before..] {
            if optional && found.path.is_empty() {
                found.problem = Problem::Dispensable;
            }
            found.path.insert(0, key());
        }
    }

    #[cold]
    fn report(&mut self, path: Vec<String>, problem: Problem, shape: Shape) {
        if self.found.len() < MOST_VIOLATIONS {
            self.found.push(Violation { path, problem, shape });
        }
    }
}

/// A safe integer as the harness means it, which `-0` is not.
pub(super) fn integer(value: Node<'_>) -> Option<i64> {
    value.integer().filter(|&n| n != 0 || !value.bytes().starts_with(b"-"))
}

pub(super) fn count(value: Node<'_>) -> Option<u64> {
    u64::try_from(integer(value)?).ok()
}

impl Violation {
    /// `subject` names `row`, the value that the path starts from. `code` is for what has none of its own.
    pub(super) fn defect(self, subject: &str, row: Node<'_>, code: Code) -> Defect {
        let (place, value) = (quote(&self.path.join(".")), row.at(&self.path));
        let part = if let Shape::As(part, _) = self.shape { Some(part) } else { None };
        let tag = [value.get("kind"), value.get("type")].iter().find_map(|tag| tag.text());
        let message = match (self.problem, tag) {
            (Problem::Unexpected, _) => {
                format!("{subject} has the member {place}, which is not allowed there")
            }
            (Problem::Missing, _) => format!("{subject} lacks the member {place}"),
            (_, Some(tag)) if matches!(part, Some(Part::Source | Part::Block)) => {
                format!(
                    "{subject} has {place} of the kind {}, which is not allowed there",
                    quote(&tag)
                )
            }
            _ => format!("{subject} has a member {place} that is not {}", self.shape.describe()),
        };
        let code = match part {
            Some(Part::MessageId) => Code::MessageId,
            Some(Part::Source) => Code::SourceKind,
            Some(Part::Block) => Code::ContentBlock,
            Some(Part::DescriptorVersion) => Code::DescriptorVersion,
            _ if self.problem == Problem::Unexpected && code == Code::BadPayload => {
                Code::ExtraMember
            }
            _ => code,
        };
        let lossy = match part {
            Some(Part::Content) => matches!(value.bytes(), b"" | b"null"),
            Some(Part::Said) => {
                !matches!(self.shape, Shape::As(_, Shape::Text))
                    || matches!(value.bytes(), b"" | b"null")
            }
            _ => false,
        };
        Defect::new(code, message, Cure::Mend(self)).lossy(lossy)
    }
}
