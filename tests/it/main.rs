//! Behaviour, through the library and the command. One binary, so that it links once.

mod bridge;
mod cache;
mod command;
mod convert;
mod corpus;
mod export;
mod fork;
mod listing;
mod manual;
mod properties;
mod reading;
mod redact;
mod repair;
mod replay;
mod search;
mod show;
mod support;
mod usage;
