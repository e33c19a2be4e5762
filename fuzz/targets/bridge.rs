//! The bridge's input. A line that starts with `>` is the client's, and any other the agent's.
#![no_main]

use std::io::{Read, Write, pipe};
use std::time::Duration;

use dsh_log::Store;
use dsh_log::acp::Bridge;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    // Forks are written to the root, so each run has its own.
    let home = tempfile::tempdir().unwrap();
    let dir = home.path().join("--p--/s");
    std::fs::create_dir_all(&dir).unwrap();
    let sample = Store::open(dsh_log_fuzz::TESTDATA).unwrap().find("19d0").unwrap();
    std::fs::copy(&sample, dir.join(sample.file_name().unwrap())).unwrap();

    let root = home.path().to_owned();
    let mut bridge = Bridge::new(move || Store::open(&root));
    bridge.patience = Duration::from_millis(1);
    let ((from_client, mut client), (from_agent, mut agent), (mut heard, to_client)) =
        (pipe().unwrap(), pipe().unwrap(), pipe().unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| bridge.serve((from_client, to_client), (from_agent, std::io::sink())));
        let listener = scope.spawn(move || {
            let mut output = Vec::new();
            heard.read_to_end(&mut output).unwrap();
            output
        });
        for line in script.split_inclusive(|&byte| byte == b'\n').take(40) {
            line.strip_prefix(b">")
                .map_or_else(|| agent.write_all(line), |line| client.write_all(line))
                .unwrap();
            // So that an answer usually comes after its request.
            std::thread::sleep(Duration::from_micros(100));
        }
        drop((client, agent));
        // What passes through keeps its bytes, so it need only be JSON as JavaScript reads it.
        for line in listener.join().unwrap().split_inclusive(|&byte| byte == b'\n') {
            serde_json::from_str::<&serde_json::value::RawValue>(&String::from_utf8_lossy(line))
                .unwrap();
        }
    });
});
