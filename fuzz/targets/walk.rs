//! The walk, on sample logs whose rows are dropped, repeated, moved and spoilt.
#![no_main]

use dsh_log::Session;

libfuzzer_sys::fuzz_target!(|plan: &[u8]| {
    let log = dsh_log_fuzz::edited_sample(plan);
    dsh_log_fuzz::calls_pair_up(&log);
    dsh_log_fuzz::outputs_are_sound(&log, plan.len());
    // What a consumer skips changes no total.
    let open = || Session::from_reader(&log[..]);
    if let Ok((report, _)) = open().and_then(|session| session.report_with_steps(1)) {
        assert_eq!(report.summary, open().unwrap().summary().unwrap());
    }
});
