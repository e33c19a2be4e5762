//! Behaviour, through the library and the command. One binary, so that it links once.

mod bridge;
mod corpus;
mod fork;
mod support;
