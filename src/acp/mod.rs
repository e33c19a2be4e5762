//! The Agent Client Protocol, version 1: a session as `session/update` notifications.

mod frames;
mod replay;
mod update;

pub use frames::ShellStyle;
pub use replay::{ReplayOptions, replay};
