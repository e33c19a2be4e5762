//! The content of prompts and replies: Markdown, images and files.

use maud::{Render, html};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Tag, TagEnd};

use crate::export::prose::{LONGEST_PARSED, is_web_link, parser};
use crate::{Attachment, Attachments, Block};

/// All of a message but its reasoning.
pub(super) struct Blocks<'a>(pub(super) &'a [Block], pub(super) &'a Attachments);

impl Render for Blocks<'_> {
    fn render_to(&self, out: &mut String) {
        for block in self.0 {
            match block {
                Block::Text(text) => markdown(text, out),
                Block::Reasoning(_) => {}
                Block::Image(file) | Block::File(file) => Attached(file, self.1).render_to(out),
                Block::Other(json) => html! { pre { (Text(json)) } }.render_to(out),
            }
        }
    }
}

/// An image, embedded, or else the name of what was attached.
pub(super) struct Attached<'a>(pub(super) &'a Attachment, pub(super) &'a Attachments);

impl Render for Attached<'_> {
    fn render_to(&self, out: &mut String) {
        let Self(file, store) = self;
        let image = file.image_type().and_then(|kind| Some((kind, store.base64(&file.id)?)));
        let markup = html! {
            @if let Some((kind, data)) = image {
                img src={ "data:" (kind) ";base64," (data) } alt=(file.describe());
            } @else {
                p.attached { (file.describe()) }
            }
        };
        markup.render_to(out);
    }
}

/// An element's text, escaped a vector at a time: tool output is most of a page.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Render for Text<'_> {
    fn render_to(&self, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = pulldown_cmark_escape::escape_html_body_text(out, self.0);
    }
}

/// HTML in the text is shown as text, and an image as a link to it.
fn markdown(text: &str, out: &mut String) {
    if text.len() > LONGEST_PARSED {
        return out.push_str(&html! { pre { (text) } }.0);
    }
    // For each open link or image, whether it is shown as a link.
    let mut links = Vec::new();
    let lower = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let events = parser(text).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link { link_type, dest_url, title, id }
                | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let is_link =
                    links.is_empty() && (link_type == LinkType::Email || is_web_link(&dest_url));
                links.push(is_link);
                is_link.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links.pop()?.then_some(Event::End(TagEnd::Link))?
            }
            // In a chat, a line break is meant.
            Event::SoftBreak => Event::HardBreak,
            // The page's own headings are the first two levels.
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: lower(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
            other => other,
        })
    });
    pulldown_cmark::html::push_html(out, events);
}
