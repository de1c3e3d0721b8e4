//! `cargo xtask test` and `cargo xtask lint`.

use std::path::PathBuf;

use anyhow::Result;

use crate::php::Php;
use crate::process::Run;
use crate::{dataset, packages, tools, workspace};

pub fn test(data: Option<PathBuf>) -> Result<()> {
    packages::provide(
        &[packages::EXTENSION, packages::VULKAN, packages::TESTS, dataset::needs(data.as_deref())].concat(),
    )?;
    let data = dataset::locate(data)?;
    let validate = (packages::VALIDATION.is_met)().then_some(("TALARIO_VULKAN_VALIDATE", "1"));
    workspace::cargo(["test"]).envs(validate).run()?;

    let php = Php::build()?;
    let mut phpunit = php.command([which::which("phpunit")?]);
    phpunit.current_dir(workspace::root()).envs(validate).env("TALARIO_DEVICE", "cpu").env("TALARIO_TEST_DATA", data);
    phpunit.env("TALARIO_TEST_EXTENSION", php.extension).run()
}

pub fn lint() -> Result<()> {
    let php = Php::build()?;
    workspace::cargo(["fmt", "--all", "--check"]).run()?;
    workspace::cargo(["clippy", "--workspace", "--all-targets", "--", "--deny", "warnings"]).run()?;
    let mut with_shaderc = workspace::cargo([
        "clippy",
        "--package",
        "xtask",
        "--all-targets",
        "--features",
        "shaderc",
        "--",
        "--deny",
        "warnings",
    ]);
    match tools::use_shaderc(&mut with_shaderc) {
        Ok(()) => with_shaderc.run()?,
        Err(error) if std::env::var_os("CI").is_none() => {
            eprintln!("note: the code that calls shaderc is not linted: {error:#}")
        }
        Err(error) => return Err(error),
    }

    // Where `mago.toml` looks for them.
    let stubs = workspace::root().join("target/stubs");
    std::fs::create_dir_all(&stubs)?;
    std::fs::write(stubs.join("talario.php"), php.command(["-r", r"echo Talario\Internal\Native::stubs();"]).read()?)?;
    tools::mago()?.args(["format", "--check"]).run()?;
    tools::mago()?.args(["lint", "--minimum-fail-level", "note"]).run()?;
    tools::mago()?.args(["analyze", "--minimum-fail-level", "note"]).run()
}
