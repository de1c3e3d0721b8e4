//! `cargo xtask test` and `cargo xtask lint`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::php::{Php, php_config};
use crate::process::Run;
use crate::{census, dataset, packages, shaders, tools, workspace};

/// The folders that have Python in them.
const PYTHON: [&str; 2] = ["benches", "php/tests/fixtures"];

pub fn test(data: Option<PathBuf>) -> Result<()> {
    use packages::{EXTENSION, LIBRARIES, SERVERS, TESTS, VULKAN};
    packages::provide(&[EXTENSION, VULKAN, LIBRARIES, SERVERS, TESTS, dataset::needs(data.as_deref())].concat())?;
    let data = dataset::locate(data)?;
    let validate = (packages::VALIDATION.is_met)().then_some(("TALARIO_VULKAN_VALIDATE", "1"));
    workspace::cargo(["test"]).envs(validate).env("TALARIO_TEST_ONNX_NODES", tools::onnx_node_tests()?).run()?;

    let php = Php::build()?;
    let mut phpunit = php.command([which::which("phpunit")?]);
    phpunit.current_dir(workspace::root()).envs(validate).env("TALARIO_DEVICE", "cpu").env("TALARIO_TEST_DATA", data);
    if can_use_conda() {
        phpunit.env("TALARIO_TEST_POSTGRESQL", tools::postgresql()?);
    }
    phpunit.env("TALARIO_TEST_EXTENSION", php.extension).run()
}

pub fn lint() -> Result<()> {
    census::take(true)?;
    workspace::cargo(["fmt", "--all", "--check"]).run()?;
    clippy(&["--workspace"]).run()?;
    lint_php()?;
    lint_c()?;
    if !can_use_conda() {
        eprintln!(
            "note: without micromamba, the shaders, their compiler, the Python and the shell scripts are not linted"
        );
        return Ok(());
    }
    shaders::validate()?;
    let mut with_shaderc = clippy(&["--package", "xtask", "--features", "shaderc"]);
    tools::use_shaderc(&mut with_shaderc)?;
    with_shaderc.run()?;
    tools::script_linter("ruff")?
        .args(["format", "--check", "--no-cache", "--line-length", "120"])
        .args(PYTHON)
        .run()?;
    tools::script_linter("ruff")?.args(["check", "--no-cache"]).args(PYTHON).run()?;
    tools::script_linter("mypy")?
        .args(["--disallow-untyped-defs", "--ignore-missing-imports", "--cache-dir", "target/mypy"])
        // A folder of fixtures may have the name of a library.
        .arg("--no-namespace-packages")
        .args(PYTHON)
        .run()?;
    tools::script_linter("shellcheck")?
        .args([".ci/run", ".ci/release", ".ci/vulkan", ".cargo/cc"])
        .arg("--external-sources")
        .run()
}

/// CI must have micromamba, so that no check is passed over there.
fn can_use_conda() -> bool {
    which::which("micromamba").is_ok() || std::env::var_os("CI").is_some()
}

fn clippy(selection: &[&str]) -> Command {
    workspace::cargo([&["clippy", "--all-targets"], selection, &["--", "--deny", "warnings"]].concat())
}

fn lint_php() -> Result<()> {
    tools::mago()?.args(["format", "--check"]).run()?;
    ["lint", "analyze"]
        .into_iter()
        .try_for_each(|check| tools::mago()?.args([check, "--minimum-fail-level", "note"]).run())
}

fn lint_c() -> Result<()> {
    let includes = Command::new(php_config()).arg("--includes").read()?.replace("-I", "-isystem ");
    let files = [
        "talario-php/src/zend/accesses.c",
        "talario-php/src/zend/shim.c",
        "php/tests/Serving/failing_loader.c",
        "tests/blas/double.c",
    ];
    Command::new("cc")
        .args(["-fsyntax-only", "-Wall", "-Wextra", "-Werror"])
        .args(includes.split_whitespace())
        .args(files.map(|file| workspace::root().join(file)))
        .run()
}
