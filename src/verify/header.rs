//! The first line.

use std::path::Path;

use super::defect::{Cure, Defect, quote};
use super::payloads::HEADER;
use super::shape::count;
use super::{Code, Effect};
use crate::json::Node;

/// The format that the current harness writes.
pub(crate) const CURRENT: u64 = 4;

/// What a log's name and place say, for when its header does not.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub(crate) id: Option<String>,
    pub(crate) name: Option<crate::store::LogName>,
}

#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) version: u64,
    pub(crate) id: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(super) seeded: bool,
    pub(super) seed_length: Option<u64>,
    pub(super) has_parent: bool,
    pub(crate) defects: Vec<Defect>,
}

/// Whether a row that is JSON is meant as a header.
pub(super) fn is_header(row: Node<'_>) -> bool {
    row.get("type").is("session") || row.get("createdAt").exists() && !row.get("seq").exists()
}

impl Header {
    pub(crate) fn read(line: Option<&[u8]>, origin: &Origin) -> Self {
        let line = line.map(Node::new).unwrap_or_default();
        let stated = count(line.get("version"));
        let version = stated.or(origin.name.map(|name| name.version)).unwrap_or(CURRENT);
        let cwd = line.get("cwd").string();
        let mut defects = Vec::new();
        if version > CURRENT {
            let message = format!(
                "the log is in format V{version}; a newer harness, or a fork of it, wrote it"
            );
            defects.push(Defect::new(Code::NewerFormat, message, Cure::Impossible));
        } else if !line.exists() {
            defects.push(Defect::new(
                Code::HeaderMissing,
                "the log has no readable header",
                Cure::MakeHeader,
            ));
        } else {
            let violations = HEADER.violations(line, version).into_iter();
            defects.extend(
                violations.map(|violation| violation.defect("the header", line, Code::BadHeader)),
            );
            if stated.is_none() {
                defects.push(Defect::new(
                    Code::BadHeader,
                    "the header has no version",
                    Cure::set("version", version),
                ));
            }
            if let Some(cwd) = cwd.as_ref().filter(|cwd| !Path::new(cwd).has_root()) {
                let message = format!(
                    "the session's directory, {}, is not an absolute path on this system",
                    quote(cwd)
                );
                defects.push(Defect::new(Code::ForeignCwd, message, Cure::ChooseCwd));
            }
        }
        let is_retired = line.get("sandboxMode").exists() || line.get("approvalPolicy").exists();
        let effect = if is_retired { Effect::DisablesRoot } else { Effect::Hidden };
        Self {
            version,
            id: line.get("id").string().filter(|id| !id.is_empty()).or_else(|| origin.id.clone()),
            cwd,
            seeded: line.get("isSeeded").is_true(),
            seed_length: line.get("seedLength").count().filter(|_| version <= 1),
            has_parent: line.get("parentSession").exists(),
            defects: defects.into_iter().map(|defect| defect.effect(effect)).collect(),
        }
    }

    /// Whether its `cwd` can say which project directory it belongs in.
    pub(super) fn names_its_place(&self) -> bool {
        self.defects.iter().all(|defect| match &defect.cure {
            Cure::Mend(violation) => violation.path != ["cwd"],
            cure => !matches!(cure, Cure::ChooseCwd),
        })
    }
}
