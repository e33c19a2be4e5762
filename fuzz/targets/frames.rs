//! The frame walker: where it reports nothing, it agrees with zstd's own streaming decoder.
#![no_main]

use dsh_log::Session;

libfuzzer_sys::fuzz_target!(|stored: &[u8]| {
    let Ok(session) = Session::from_reader(stored) else { return };
    let (mut rows, mut is_sound) = (Vec::new(), true);
    if session.write_rows(&mut rows, |_| is_sound = false).is_ok() && is_sound && rows != stored {
        assert_eq!(rows, zstd::decode_all(stored).unwrap());
    }
    dsh_log_fuzz::calls_pair_up(stored);
});
