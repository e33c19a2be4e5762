//! Behaviour, through the library and the command. One binary, so that it links once.

mod bridge;
mod corpus;
mod export;
mod fork;
mod redact;
mod show;
mod support;
