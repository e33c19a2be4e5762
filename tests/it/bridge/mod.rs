//! The bridge. Each test plays the client, the agent and the agent's log, so it decides every race.
//! `scripts/interop` does the same with the real harness.

mod live;
mod methods;
#[cfg(unix)]
mod process;
mod rig;
mod traffic;
