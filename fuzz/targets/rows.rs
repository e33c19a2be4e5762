//! The row parser, and all that shows what it parsed.
#![no_main]

const HEADER: &[u8] =
    b"{\"type\":\"session\",\"version\":4,\"id\":\"s\",\"createdAt\":1,\"cwd\":\"/p\"}\n";

libfuzzer_sys::fuzz_target!(|rows: &[u8]| {
    dsh_log_fuzz::outputs_are_sound(&[HEADER, rows].concat(), rows.len());
});
