//! Bytes to rows and back: zstd frames, lines, parallel decoding, and damage to the container.
//!
//! [`Source`] cuts a stream into pieces, and [`Scan`] works on those in parallel and hands the
//! results out in order. Nothing here knows what a row says.

mod chunk;
mod damage;
mod decoder;
mod frame;
mod input;
mod scan;
mod source;
mod writer;

pub(crate) use chunk::{BOM, Chunk};
pub(crate) use damage::{Damage, DamageKind};
pub(crate) use scan::{Scan, Scanned};
pub(crate) use source::Source;
pub(crate) use writer::{LogWriter, encode};

/// The longest row that is read, decoded.
const MAX_ROW: usize = 256 << 20;
