//! Each built-in tool's title, kind and location.

use super::{Card, Location, ToolKind};
use crate::Call;
use crate::json::Json;

impl Call {
    /// How to show the call. An unknown tool, or arguments that are not the tool's, give its name.
    pub fn card(&self) -> Card {
        let kind = kind(&self.name);
        let plain = |title| Card { title, kind, location: None, text: None };
        built_in(self, plain)
            .filter(|card| !card.title.trim().is_empty())
            .unwrap_or_else(|| plain(self.name.clone()))
    }
}

fn kind(tool: &str) -> ToolKind {
    match tool {
        "bash" | "pwsh" | "run_code" | "job_kill" => ToolKind::Execute,
        "edit" | "write" | "str_replace_editor" => ToolKind::Edit,
        "grep" | "glob" | "web_search" => ToolKind::Search,
        "web_fetch" => ToolKind::Fetch,
        "read"
        | "read_image"
        | "skill"
        | "job_output"
        | "job_list"
        | "get_goal"
        | "schedule_list"
        | "load_workspace_dependencies" => ToolKind::Read,
        tool if tool.starts_with("cordis_inspect_") => ToolKind::Read,
        _ => ToolKind::Other,
    }
}

fn built_in(call: &Call, plain: impl Fn(String) -> Card) -> Option<Card> {
    let input = Json::new(call.arguments.as_bytes());
    let text = |key| input.get(key).text();
    let framed = |key, before, after| {
        text(key).map_or_else(String::new, |value| format!("{before}{value}{after}"))
    };
    let at = |title, path: &str, line: Option<u64>| {
        let line = line.and_then(|line| u32::try_from(line).ok());
        Card { location: Some(Location { path: call.resolve(path), line }), ..plain(title) }
    };
    let on_file = |verb| text("file_path").map(|path| at(format!("{verb} {path}"), &path, None));
    let title = match call.name.as_str() {
        "read" => {
            let (path, offset) = (text("file_path")?, input.get("offset").count());
            let first = offset.unwrap_or(1);
            let lines = match input.get("limit").count().filter(|&limit| limit > 0) {
                Some(limit) => format!(" ({first} - {})", first + limit - 1),
                None => offset.map_or_else(String::new, |first| format!(" (from line {first})")),
            };
            return Some(at(format!("Read {path}{lines}"), &path, Some(first)));
        }
        "read_image" => return on_file("Read image"),
        "write" => return on_file("Write"),
        "edit" => return on_file("Edit"),
        "str_replace_editor" => {
            let (command, path) = (text("command")?, text("path")?);
            let line = input
                .get("insert_line")
                .count()
                .filter(|_| command == "insert")
                .map(|line| line + 1);
            let kind = if command == "view" { ToolKind::Read } else { ToolKind::Edit };
            return Some(Card { kind, ..at(format!("{command} {path}"), &path, line) });
        }
        "exit_plan_mode" => {
            let plan = text("plan")?;
            let heading = plan
                .lines()
                .find_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
            let title = heading.map_or("Plan", str::trim).to_owned();
            return Some(Card { text: Some(plan.into_owned()), ..plain(title) });
        }
        "bash" | "pwsh" => text("command")?.into_owned(),
        "run_code" => text("description")?.into_owned(),
        "grep" => format!(
            "Grep {}{}{}",
            text("pattern")?,
            framed("path", " in ", ""),
            framed("include", " (", ")")
        ),
        "glob" => format!("Glob {}{}", text("pattern")?, framed("path", " in ", "")),
        "web_search" => {
            let mut queries = Vec::from_iter(text("query"));
            input.get("queries").items(|query| queries.extend(query.text()));
            queries.join(", ")
        }
        "web_fetch" => text("url")?.into_owned(),
        "skill" => format!("Load skill {}", text("name")?),
        "job_output" => format!("Read the output of job {}", text("job_id")?),
        "job_kill" => format!("Stop job {}", text("job_id")?),
        "workflow" => format!("workflow: {}", input.get("meta").get("name").text()?),
        "todo_write" => "Update todo list".to_owned(),
        "job_list" => "List background jobs".to_owned(),
        "get_goal" => "Read the goal".to_owned(),
        "create_goal" => "Set a goal".to_owned(),
        "update_goal" => "Update the goal".to_owned(),
        "schedule_list" => "List reminders".to_owned(),
        "schedule_create" => "Schedule a reminder".to_owned(),
        "schedule_update" => "Change a reminder".to_owned(),
        "schedule_delete" => "Delete a reminder".to_owned(),
        "load_workspace_dependencies" => "Load workspace dependencies".to_owned(),
        tool => format!("Inspect plugins ({})", tool.strip_prefix("cordis_inspect_")?),
    };
    Some(plain(title))
}
