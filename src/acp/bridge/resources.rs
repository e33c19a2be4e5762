//! Embedded resources in a prompt, which the stock agent refuses, as blocks that it takes.

use serde_json::json;

use super::rpc::Message;
use crate::card::fence;
use crate::json::{self, Json};

/// The prompt request with its resources rewritten, if it has any.
pub(super) fn as_text(request: &Message<'_>) -> Option<Vec<u8>> {
    let mut blocks = Vec::new();
    request.params.get("prompt").items(|block| blocks.push((block, rewrite(block))));
    blocks.iter().any(|(_, rewritten)| rewritten.is_some()).then(|| {
        let blocks: Vec<_> =
            blocks.iter().map(|(block, new)| new.as_deref().unwrap_or(block.bytes())).collect();
        request.whole.with(&["params", "prompt"], &[b"[", &blocks.join(&b',')[..], b"]"].concat())
    })
}

fn rewrite(block: Json<'_>) -> Option<Vec<u8>> {
    let [kind, resource] = block.pick(["type", "resource"]);
    let [uri, text] = resource.pick(["uri", "text"]);
    let name = uri.text().filter(|_| kind.is("resource"))?;
    Some(json::encode(&match text.text() {
        // The harness joins text blocks with nothing between them.
        Some(text) => {
            let (fence, text) = (fence(&text), text.strip_suffix('\n').unwrap_or(&text));
            json!({"type": "text", "text": format!("\n[resource uri={uri}]\n{fence}\n{text}\n{fence}\n")})
        }
        // Bytes mean nothing to the model, but its tools may be able to open the file.
        None => json!({"type": "resource_link", "name": name.rsplit('/').next(), "uri": name}),
    }))
}
