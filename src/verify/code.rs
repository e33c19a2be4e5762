//! The stable names of all that can be found.

macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// What kind of thing was found. The names are stable; `docs/repair.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in output and in the manual.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    RootDisabled "root-disabled" "Another file in the root stops the harness.",
    StrayCopy "stray-copy" "A session has a second log, in another place or encoding.",
    Misplaced "misplaced" "A log is not under the name or in the place that its header implies.",
    WrongEncoding "wrong-encoding" "A log is not in the encoding of its name or its root.",
    ForeignCwd "foreign-cwd" "The header's `cwd` is not an absolute path on this system.",
    Unreadable "unreadable" "A file cannot be read, or is past a limit.",
    NewerFormat "newer-format" "The log is of a format after V4.",
    EmptyLog "empty-log" "The file holds neither a header nor an event.",

    TornTail "torn-tail" "The log ends inside a frame or a row, as a live or crashed one does.",
    TornRow "torn-row" "The last whole frame ends inside a row.",
    HeaderFrame "header-frame" "The first frame is not exactly the header.",
    BadChecksum "bad-checksum" "A frame decodes but fails its checksum.",
    BadFrame "bad-frame" "A frame does not decode.",
    StrayBytes "stray-bytes" "Something other than a frame lies where one should start.",
    BadLine "bad-line" "A line is not one row.",
    HeaderMissing "header-missing" "The log does not start with a header.",
    BadHeader "bad-header" "The header is malformed.",

    RepeatedRows "repeated-rows" "Rows were written twice.",
    RecoveryCollision "recovery-collision" "A second process closed a turn that was still running.",
    WrongSeq "wrong-seq" "Rows are misnumbered or out of order, but none is missing.",
    MissingRows "missing-rows" "There is a gap in the seqs.",
    TwoHistories "two-histories" "Two writers continued the same history.",

    BadEnvelope "bad-envelope" "The members around an event's `data` are malformed.",
    UnknownEvent "unknown-event" "The harness does not know an event's type.",
    ExtraMember "extra-member" "A payload has a member that is not allowed there.",
    BadPayload "bad-payload" "A payload lacks a member, or has an ill-formed one.",
    MessageId "message-id" "A message has no id.",
    SourceKind "source-kind" "A message's source is of a kind that its format does not allow.",
    ContentBlock "content-block" "A content block is of a type that is not allowed there.",
    DescriptorVersion "descriptor-version" "A subagent's descriptor is not of version 3.",
    CallId "call-id" "A tool call's id or name is empty, or its id is in use.",
    RewindMarker "rewind-marker" "An assistant message replaces earlier messages.",

    NotClosed "not-closed" "A turn or step does not end before the next one starts.",
    Numbering "numbering" "An event names the wrong turn or step.",
    OutsideStep "outside-step" "An event lies outside the turn or step that it needs.",
    PromptBeforeStep "prompt-before-step" "A message comes before the first step or system prompt.",
    CallWithoutResult "call-without-result" "A step ends although one of its calls has no result.",
    UnmatchedCall "unmatched-call" "A call or result does not match what the model asked for.",
    NestedCall "nested-call" "The records of a program's nested call do not pair up.",
    ChunkReferences "chunk-references" "A message does not cite exactly the chunks of its attempt.",
    StreamMismatch "stream-mismatch" "A message differs from the stream that it came from.",
    Replacement "replacement" "A replacement does not fit the model's context.",
    Compaction "compaction" "The records of a compaction do not fit together.",
    BadReference "bad-reference" "A record refers to something that is not there.",
    Seed "seed" "The header and the events disagree on what was inherited.",
    Inbox "inbox" "The queue of prompts cannot be replayed, or holds one that has run.",

    LoneSurrogate "lone-surrogate" "The model's context holds half of a surrogate pair.",
    EmptyContent "empty-content" "The model's context holds an empty message or reasoning block.",
    SplitCall "split-call" "The model's context holds a call without its result, or the reverse.",
    AttachmentMissing "attachment-missing" "An attachment in the model's context is gone.",
    RepeatedFailure "repeated-failure" "The last turns all failed with the same error.",
}

impl std::fmt::Display for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}
