//! The Agent Client Protocol, version 1: a session as `session/update` notifications, and the
//! bridge that serves them to a client.

mod bridge;
mod frames;
mod replay;
mod update;

pub use bridge::{Bridge, Check, is_official_endpoint};
pub use frames::ShellStyle;
pub use replay::{ReplayOptions, replay};
