//! Talario's development commands: `cargo xtask --help`.

mod census;
mod checks;
mod dataset;
mod packages;
mod php;
mod process;
mod shaders;
mod tools;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::{Args, Parser, ValueEnum};

use crate::php::Php;
use crate::process::Run;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Talario's development commands")]
enum Task {
    /// Sets up what is missing, builds, and trains on Fashion-MNIST from PHP
    Demo {
        #[command(flatten)]
        hardware: Hardware,
        /// The network to train
        #[arg(long, value_parser = ["mlp", "cnn"], default_value = "mlp")]
        model: String,
        /// Passes over the data [default: 5 for mlp, 2 for cnn]
        #[arg(long)]
        epochs: Option<u32>,
        /// Whether a GPU may round the factors of products to 16 bits
        #[arg(long, value_parser = ["exact", "fast"])]
        precision: Option<String>,
        /// A folder with Fashion-MNIST's four IDX files
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Sets up what is missing, and runs the Rust and PHP tests
    Test {
        /// A folder with Fashion-MNIST's four IDX files
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Builds the extension in release mode, and prints its path
    Build,
    /// Builds, then runs php with the extension and the package loaded
    Php {
        /// Passed to php as they are
        arguments: Vec<OsString>,
    },
    /// Runs the formatters' checks, the linters and the PHP type checker
    Lint,
    /// Writes docs/capabilities.md and the IDE stubs
    Census {
        /// Fails if they are stale, and writes nothing
        #[arg(long)]
        check: bool,
    },
    /// Compiles the GLSL to SPIR-V
    Shaders,
    /// Times Talario beside PyTorch, ONNX Runtime and Polars, and under PHP-FPM
    Bench {
        /// What to time [default: all]
        suite: Option<Suite>,
        #[command(flatten)]
        hardware: Hardware,
        /// Rows of docs/benchmarks.md, separated by commas, such as mlp,cnn-odd,mlp@32,gpt:memory
        #[arg(long, requires = "suite")]
        only: Option<String>,
        /// A Python that has the peers [default: python3, or else one from conda-forge]
        #[arg(long)]
        python: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Training,
    Pretrained,
    Csv,
    Serve,
}

#[derive(Args, Clone)]
struct Hardware {
    /// cpu, vulkan, vulkan:N or auto
    #[arg(long)]
    device: Option<String>,
    /// CPU threads [default: one for each core]
    #[arg(long)]
    threads: Option<u32>,
}

/// `--name=value`, if there is a value.
fn option(name: &str, value: Option<impl ToString>) -> Option<OsString> {
    value.map(|value| format!("--{name}={}", value.to_string()).into())
}

/// One of the project's scripts, within PHP's default memory limit.
fn script_command(
    script: &str,
    hardware: Hardware,
    options: impl IntoIterator<Item = Option<OsString>>,
) -> Result<Command> {
    let options =
        [option("device", hardware.device), option("threads", hardware.threads)].into_iter().chain(options).flatten();
    let start = ["-d".into(), "memory_limit=128M".into(), workspace::root().join(script).into()];
    Ok(Php::build()?.command(start.into_iter().chain(options)))
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo { hardware, model, epochs, precision, data } => {
            packages::provide(&[packages::EXTENSION, packages::VULKAN, dataset::needs(data.as_deref())].concat())?;
            let data = dataset::locate(data)?;
            let options = [
                option("model", Some(model)),
                option("epochs", epochs),
                option("precision", precision),
                option("data", Some(data.display())),
            ];
            process::become_process(script_command("examples/fashion-mnist.php", hardware, options)?)
        }
        Task::Test { data } => checks::test(data),
        Task::Build => Php::build().map(|php| println!("{}", php.extension.display())),
        Task::Php { arguments } => process::become_process(Php::build()?.command(arguments)),
        Task::Lint => checks::lint(),
        Task::Census { check } => census::take(check),
        Task::Shaders => shaders::compile(),
        Task::Bench { suite, hardware, only, python } => {
            let suites = suite.as_ref().map_or(Suite::value_variants(), std::slice::from_ref);
            suites.iter().try_for_each(|suite| {
                let peers = |find: fn() -> Result<PathBuf>| python.clone().map_or_else(find, Ok).map(Some);
                let (script, python) = match suite {
                    Suite::Training => ("benches/compare.php", peers(tools::python_with_pytorch)?),
                    Suite::Pretrained => ("benches/pretrained.php", peers(tools::python_with_libraries)?),
                    Suite::Csv => ("benches/csv.php", peers(tools::python_with_libraries)?),
                    Suite::Serve => ("benches/serve.php", packages::provide(packages::SERVERS).map(|()| None)?),
                };
                let options = [option("only", only.as_ref()), option("python", python.as_deref().map(Path::display))];
                script_command(script, hardware.clone(), options)?.run()
            })
        }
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
