//! Talario's development commands: `cargo xtask --help`.

mod census;
mod checks;
mod dataset;
mod dist;
mod install;
mod notices;
mod packages;
mod php;
mod process;
mod scripts;
mod shaders;
mod tools;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::php::Php;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Talario's development commands")]
enum Task {
    /// Sets up what is missing, builds, and trains on Fashion-MNIST from PHP
    Demo(scripts::Demo),
    /// Sets up what is missing, and runs the Rust and PHP tests
    Test {
        /// A folder with Fashion-MNIST's four IDX files
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Builds the extension, installs it and has PHP load it
    Install,
    /// Writes the archives of a release, and prints their paths
    Dist,
    /// Builds the extension in release mode, and prints its path
    Build,
    /// Builds, then runs php with the extension and the package loaded
    Php {
        /// Passed to php as they are
        arguments: Vec<OsString>,
    },
    /// Runs the formatters' checks, the linters and the PHP type checker
    Lint,
    /// Writes docs/capabilities.md, the IDE stubs, the listing of the PHP API and the third-party notices
    Census {
        /// Fails if they are stale, and writes nothing
        #[arg(long)]
        check: bool,
    },
    /// Compiles the GLSL to SPIR-V
    Shaders,
    /// Times Talario beside PyTorch, ONNX Runtime, llama.cpp and Polars, and under PHP-FPM
    Bench(scripts::Bench),
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo(demo) => demo.run(),
        Task::Test { data } => checks::test(data),
        Task::Install => install::run(),
        Task::Dist => dist::run(),
        Task::Build => Php::build().map(|php| println!("{}", php.extension.display())),
        Task::Php { arguments } => process::become_process(Php::build()?.command(arguments)),
        Task::Lint => checks::lint(),
        Task::Census { check } => census::take(check),
        Task::Shaders => shaders::compile(),
        Task::Bench(bench) => bench.run(),
    }
}

fn main() -> ExitCode {
    // Everything after `php` is PHP's, even `--` and `--help`.
    let is_php = std::env::args_os().nth(1).is_some_and(|task| task == "php");
    let task = if is_php { Task::Php { arguments: std::env::args_os().skip(2).collect() } } else { Task::parse() };
    run(task).map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
