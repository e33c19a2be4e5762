//! What is generated from the command's definition, and the output that the README shows.

use std::fs;
use std::path::Path;

use crate::support::{dsh_log, stdout, testdata};

fn project_file(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn help(args: &[&str]) -> String {
    let help = stdout(dsh_log(testdata()).args(args).arg("-h").env("COLUMNS", "100"));
    help.replace("dsh-log.exe", "dsh-log")
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect()
}

fn commands() -> Vec<String> {
    let help = help(&[]);
    let list = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .map(Into::into)
        .collect()
}

#[test]
fn the_command_reference_is_current() {
    const MARK: &str = "<!-- Generated from here on: UPDATE_DOCS=1 cargo test manual -->\n";
    let path = project_file("docs/commands.md");
    let stored = fs::read_to_string(&path).unwrap();
    let mut page = format!(
        "{}{MARK}\n## dsh-log\n\n```text\n{}```\n",
        stored.split(MARK).next().unwrap(),
        help(&[])
    );
    for command in commands() {
        let help = help(&[&command]);
        assert!(help.contains("Examples:"), "{command} has no examples");
        page += &format!("\n## {command}\n\n```text\n{help}```\n");
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, page).unwrap();
    }
    assert!(stored == page, "docs/commands.md is out of date: run UPDATE_DOCS=1 cargo test manual");
}

#[test]
fn the_readme_shows_real_output() {
    let shown = stdout(dsh_log(testdata()).args(["inspect", "7f3a"]).env("COLUMNS", "88"));
    let top: String = shown.split_inclusive("\n\n").take(2).collect();
    assert!(
        fs::read_to_string(project_file("README.md")).unwrap().contains(top.trim_end()),
        "README.md should show:\n{top}"
    );
}

#[test]
fn completions_and_man_pages_cover_every_command() {
    let dir = tempfile::tempdir().unwrap();
    stdout(dsh_log(testdata()).arg("man").arg(dir.path()));
    let scripts = ["bash", "zsh", "fish", "powershell"]
        .map(|shell| stdout(dsh_log(testdata()).args(["completions", shell])));
    assert!(commands().len() > 10);
    for command in commands() {
        assert!(
            fs::read_to_string(dir.path().join(format!("dsh-log-{command}.1")))
                .unwrap()
                .contains(".SH SYNOPSIS")
        );
        assert!(scripts.iter().all(|script| script.contains(&command)), "{command}");
    }
}
