//! Values that the harness compares letter by letter.

use serde_json::{Value, json};

/// The only text with which a result may settle a call that was interrupted before it started.
/// The words are the harness's, and part of its format.
pub(crate) const NOT_STARTED: &str = "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed.";

pub(crate) const SYSTEM_PROMPT_PLUGIN: &str = "@deepseek-ai/dsh-system-prompt";

pub(crate) fn system_prompt_source(version: u64) -> Value {
    if version <= 3 {
        plugin_source(SYSTEM_PROMPT_PLUGIN, version)
    } else {
        json!({"kind": "system-prompt"})
    }
}

/// The source of a message from this plugin.
pub(crate) fn plugin_source(plugin: &str, version: u64) -> Value {
    match plugin {
        _ if version <= 3 => json!({"kind": "plugin", "plugin": plugin}),
        "compact" => json!({"kind": "compact-checkpoint"}),
        "dsh-session-title-llm" => json!({"kind": plugin}),
        SYSTEM_PROMPT_PLUGIN => json!({"kind": "runtime-context"}),
        _ => json!({"kind": format!("plugin:{plugin}")}),
    }
}
