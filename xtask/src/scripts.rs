//! `cargo xtask demo` and `cargo xtask bench`, which run the project's own PHP scripts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::php::Php;
use crate::process::{self, Run};
use crate::{dataset, packages, tools, workspace};

#[derive(Args)]
pub struct Demo {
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
}

#[derive(Args)]
pub struct Bench {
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
    /// GGUF files, separated by commas. Without any, language is left out of all
    #[arg(long, value_name = "FILES", required_if_eq("suite", "language"))]
    models: Option<String>,
    /// The folder of llama.cpp's programs, built for this machine [default: on the PATH]
    #[arg(long, value_name = "DIR")]
    llama_cpp: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Training,
    Pretrained,
    Language,
    Media,
    Loader,
    Onnx,
    Search,
    Ops,
    Csv,
    Tables,
    Serve,
    Trees,
    Distributed,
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

impl Demo {
    pub fn run(self) -> Result<()> {
        let Self { hardware, model, epochs, precision, data } = self;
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
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let Self { suite, hardware, only, python, models, llama_cpp } = self;
        let suites = suite.as_ref().map_or(Suite::value_variants(), std::slice::from_ref);
        suites.iter().try_for_each(|suite| {
            let peers = |find: fn() -> Result<PathBuf>| python.clone().map_or_else(find, Ok).map(Some);
            let (script, python) = match suite {
                Suite::Training => ("benches/compare.php", peers(tools::python_with_pytorch)?),
                Suite::Pretrained => ("benches/pretrained.php", peers(tools::python_with_libraries)?),
                Suite::Language => {
                    let peer = option("llama-cpp", llama_cpp.as_deref().map(Path::display));
                    let options = [option("only", only.as_ref()), option("models", models.as_ref()), peer];
                    let run = |_| script_command("benches/language.php", hardware.clone(), options)?.run();
                    return models.as_ref().map_or(Ok(()), run);
                }
                Suite::Media => ("benches/media.php", peers(tools::python_with_libraries)?),
                Suite::Loader => ("benches/loader.php", peers(tools::python_with_libraries)?),
                Suite::Onnx => ("benches/onnx.php", peers(tools::python_with_exporters)?),
                Suite::Search => ("benches/search.php", packages::provide(packages::SERVERS).map(|()| None)?),
                Suite::Ops => ("benches/ops.php", peers(tools::python_with_pytorch)?),
                Suite::Csv => ("benches/csv.php", peers(tools::python_with_libraries)?),
                Suite::Tables => ("benches/tables.php", peers(tools::python_with_libraries)?),
                Suite::Serve => ("benches/serve.php", packages::provide(packages::SERVERS).map(|()| None)?),
                Suite::Trees => ("benches/trees.php", peers(tools::python_with_boosters)?),
                Suite::Distributed => {
                    packages::provide(&[packages::MPI])?;
                    let python = peers(tools::python_with_pytorch)?;
                    let paths = [("python", python), ("extension", Some(Php::build()?.extension))];
                    let options = paths.map(|(name, path)| option(name, path.as_deref().map(Path::display)));
                    return script_command("benches/distributed.php", hardware.clone(), options)?.run();
                }
            };
            let options = [option("only", only.as_ref()), option("python", python.as_deref().map(Path::display))];
            script_command(script, hardware.clone(), options)?.run()
        })
    }
}
