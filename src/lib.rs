//! InfiniBand diagnostics in one binary. This library exists for `main`, and is no interface.
//!
//! A module imports only from those listed before it; docs/architecture.md explains each.

mod error;

mod text;

#[macro_use]
mod wire;

mod model;

mod health;

mod sys;

mod transport;

mod simulator;

mod engine;

mod fabric;

mod collect;

mod formats;

mod cli;

mod tools;

use std::process::ExitCode;

/// Runs the command that this process was started for.
pub fn main() -> ExitCode {
    // A release build aborts at a panic, and its core dump would hold keys.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));
    let status =
        cli::run(tools::ALL, std::env::args_os().collect(), cli::Environment::of_process());
    ExitCode::from(status.0)
}

/// Settings with which a property test tries the same cases each time. `PROPTEST_CASES` adds more.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
