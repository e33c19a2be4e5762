//! Logs use ids again; clients merge whatever has the same one.

use foldhash::HashMap;

use crate::json::hash;

/// Hands out ids that differ. It keeps hashes, not ids; a collision costs a needless suffix.
#[derive(Default)]
pub(super) struct UniqueIds {
    uses: HashMap<u64, u32>,
}

impl UniqueIds {
    /// `stored` itself the first time, then `stored~2` and so on. `fallback` stands for no id.
    pub(super) fn claim(&mut self, stored: &str, fallback: &str) -> String {
        let mut id = if stored.is_empty() { fallback } else { stored }.to_owned();
        loop {
            let uses = self.uses.entry(hash(&id)).or_default();
            *uses = uses.saturating_add(1);
            if *uses == 1 {
                return id;
            }
            id = format!("{id}~{uses}");
        }
    }

    /// What [`Self::claim`] would give.
    pub(super) fn foresee(&self, stored: &str, fallback: &str) -> String {
        let mut id = if stored.is_empty() { fallback } else { stored }.to_owned();
        while let Some(uses) = self.uses.get(&hash(&id)) {
            id = format!("{id}~{}", uses.saturating_add(1));
        }
        id
    }
}
