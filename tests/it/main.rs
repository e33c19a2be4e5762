//! Behaviour, through the library and the command. One binary, so that it links once.

mod bridge;
mod cache;
mod command;
mod corpus;
mod export;
mod fork;
mod redact;
mod show;
mod listing;
mod properties;
mod reading;
mod replay;
mod search;
mod support;
mod usage;
