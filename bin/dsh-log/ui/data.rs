//! Output that programs read: JSON, rows and exports.

use std::io::{self, BufWriter, StdoutLock, Write};

use serde::Serialize;

/// Standard output, byte for byte, unless it is a terminal: then control characters are spelt as
/// JSON escapes. JSON leaves the C1 controls bare, and a damaged row can hold anything.
pub struct DataOut(BufWriter<Sink>);

struct Sink {
    out: StdoutLock<'static>,
    is_terminal: bool,
    /// The last byte was 0xC2, which may start a C1 control, and has not been written yet.
    pending: bool,
}

impl DataOut {
    pub fn new() -> Self {
        let sink = Sink {
            out: io::stdout().lock(),
            is_terminal: super::stdout_is_terminal(),
            pending: false,
        };
        Self(BufWriter::with_capacity(128 << 10, sink))
    }
}

impl Write for DataOut {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        let mut shown = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let after_c2 = std::mem::replace(&mut self.pending, byte == 0xC2);
            if after_c2 && !matches!(byte, 0x80..=0x9F) {
                shown.push(0xC2);
            }
            match byte {
                0xC2 => {}
                b'\n' | b'\t' => shown.push(byte),
                0..=0x1F | 0x7F => write!(shown, "\\u{byte:04x}")?,
                0x80..=0x9F if after_c2 => write!(shown, "\\u{byte:04x}")?,
                _ => shown.push(byte),
            }
        }
        self.out.write_all(&shown).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
