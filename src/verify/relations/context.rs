//! What is left in the model's context at the end must be something that a provider takes.

use foldhash::HashSet;

use super::Walk;
use crate::store::Attachments;
use crate::verify::defect::{Cure, Defect, quote};
use crate::verify::{Code, Effect};

impl Walk<'_> {
    pub(super) fn check_context(&mut self, attachments: &Attachments) {
        let surface = std::mem::take(&mut self.surface);
        for node in &surface.nodes {
            let Some(message) = self.rows[node.row].message() else { continue };
            message.rejected.iter().for_each(|defect| self.report(defect.clone().at(node.row)));
            // With no store at all, the log was only copied without them.
            if attachments.stores().is_empty() {
                continue;
            }
            let is_sent = |index, offloaded: bool| {
                !offloaded && !surface.offloaded.contains(&(node.row, index))
            };
            let sent =
                message.images.iter().zip(0..).filter(|(image, index)| is_sent(*index, image.0));
            let ids = sent.map(|(image, _)| &image.1).chain(&message.files);
            for id in ids.filter(|id| attachments.path(id).is_none()) {
                let message = format!(
                    "the attachment {} is in the model's context, but its file is gone",
                    quote(id)
                );
                let defect =
                    Defect::new(Code::AttachmentMissing, message, Cure::DropAttachment(id.clone()));
                self.report(defect.at(node.row).effect(Effect::Rejected).lossy(true));
            }
        }
        let shown: HashSet<_> = surface.nodes.iter().filter_map(|node| node.group).collect();
        for split in surface.splits {
            if shown.contains(&split.group) && !self.calls.is_waiting(split.group) {
                self.report(split.defect.effect(Effect::Rejected));
            }
        }
    }
}
