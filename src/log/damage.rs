//! What can be wrong with the container.

/// A stretch of the file that is not whole, sound frames or lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Damage {
    pub(crate) kind: DamageKind,
    pub(crate) offset: u64,
    pub(crate) length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DamageKind {
    /// The file ends inside a frame, as it does while a writer is at work or after a crash.
    TornFrame,
    /// The last frame is whole, or the log is raw, but the last row has no line feed.
    Unterminated,
    /// A frame claims to run past the end of the file, though it is not merely cut short. The harness
    /// takes this for a torn tail and would discard all from there on.
    Overrun,
    /// A frame decodes but fails its checksum. Its rows were passed on as suspect.
    BadChecksum,
    /// A frame does not decode. The rows before the fault were passed on as suspect.
    BadFrame,
    /// A small frame asks for a window past the limit. It was decoded without.
    OversizeWindow,
    /// A zstd skippable frame, which the harness does not allow.
    SkippableFrame,
    /// Zero bytes where a frame should start.
    Zeros,
    /// Other bytes where a frame should start.
    StrayBytes,
}
