//! The command, with a shell script for an agent.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{dsh_log, error, json_lines, stdout, testdata};

/// Answers `initialize` as the stock agent does, and then each request with `$1`.
const AGENT: &str = r#"
result='{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"list":{},"resume":{}}}}'
while read -r line; do
    id=${line#*'"id":'}
    echo "{\"id\":${id%%,*},\"result\":$result}"
    result=$1
done"#;

#[test]
fn input_errors_and_the_exit_status_pass_through() {
    let script = "echo trouble >&2; echo noise; cat; exit 7";
    let mut command = dsh_log(testdata());
    let output =
        command.args(["acp", "--", "sh", "-c", script]).write_stdin("{}\n").output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"{}\n"[..]));
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("trouble") && said.contains("noise"), "{said}");
    assert!(
        error(dsh_log(testdata()).args(["acp", "--", "no-such-agent"])).contains("no-such-agent")
    );
}

#[test]
fn signals_reach_the_agent_and_none_outlives_the_bridge() {
    let stubborn = "echo {}; exec sleep 600";
    let graceful = "trap 'exit 5' HUP; echo {}; while :; do sleep 0.05; done";
    let mut cases = vec![("TERM", stubborn, (None, Some(15))), ("HUP", graceful, (Some(5), None))];
    if cfg!(target_os = "linux") {
        cases.push(("KILL", stubborn, (None, Some(9))));
    }
    for (signal, script, expected) in cases {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-log"));
        command.args(["acp", "--", "sh", "-c", script]);
        let mut bridge = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(bridge.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let kill = format!("kill -{signal} {}", bridge.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        // This ends only once the agent, which shares it, has gone too.
        bridge.stderr.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
        let status = bridge.wait().unwrap();
        assert_eq!((status.code(), status.signal()), expected);
    }
}

#[test]
fn a_child_of_the_agent_that_keeps_its_output_does_not_keep_the_bridge() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-log"));
    // The child stays until the agent's input closes, which the client never causes.
    command.args(["acp", "--", "sh", "-c", "exec 3<&0; cat <&3 & echo {}; exit 4"]);
    let mut bridge = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut said = String::new();
    bridge.stdout.take().unwrap().read_to_string(&mut said).unwrap();
    assert_eq!((said.as_str(), bridge.wait().unwrap().code()), ("{}\n", Some(4)));
}

#[test]
fn there_is_no_cost_with_another_endpoint() {
    let requests = r#"{"id":1,"method":"initialize"}
{"id":2,"method":"session/load","params":{"sessionId":"7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a"}}"#;
    for (url, has_cost) in [
        ("", true),
        ("https://api.deepseek.com/v1/", true),
        ("https://api.deepseek.com.example", false),
    ] {
        let mut command = dsh_log(testdata());
        command.env("DEEPSEEK_BASE_URL", url).args(["acp", "--", "sh", "-c", AGENT, "agent", "{}"]);
        let lines = json_lines(&stdout(command.write_stdin(requests)));
        let usage = &lines[lines.len() - 2]["params"]["update"];
        assert_eq!(
            (usage["used"].is_u64(), usage["cost"]["currency"] == "USD"),
            (true, has_cost),
            "{url}"
        );
    }
}

#[test]
fn the_check_says_what_is_added_and_notices_the_wrong_root() {
    let check = |session: &str| {
        let page = format!(r#"{{"sessions":[{{"sessionId":"{session}"}}]}}"#);
        let mut command = dsh_log(testdata());
        let output = command
            .args(["acp", "--check", "--", "sh", "-c", AGENT, "agent", &page])
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap().replace(testdata().to_str().unwrap(), "HOME"),
        )
    };
    let (code, said) = check("7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a");
    assert_eq!(code, Some(0));
    insta::assert_snapshot!(said, @r"
    Agent   unnamed
    Offers  session/list, session/resume
    Added   session/load, session/fork, titles in session/list, history read, tool cards, embedded context
    Root    HOME/sessions (7 logs can be read)
    The bridge works with this agent.
    ");
    let (code, said) = check("elsewhere");
    assert!(code == Some(1) && said.contains("--root"), "{said}");
    assert!(
        error(dsh_log(testdata()).args(["acp", "--check", "--", "true"]))
            .contains("did not answer initialize")
    );
}
