//! `cargo xtask dist`: the archives of a release. The extension's have the names that PIE looks for.

mod archive;

use std::env::consts::{ARCH, OS};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::php::{self, Php};
use crate::process::Run;
use crate::workspace::{self, VERSION};
use crate::{notices, packages};
use archive::Files;

const LEGAL: [&str; 2] = ["LICENSE", "NOTICE"];

/// Cargo wants every target of every member to be there.
const RUST: [&str; 10] = [
    "Cargo.*",
    "README.md",
    "CHANGELOG.md",
    "src",
    "talario-*",
    "xtask",
    "tests",
    "benches/*.rs",
    "examples/*.rs",
    notices::FILE,
];

const PACKAGE: [&str; 9] = [
    "README.md",
    "CHANGELOG.md",
    "composer.json",
    "docs",
    "php/*.php",
    "php/bin",
    "php/resources",
    "php/src",
    "php/stubs",
];

/// Its files go to the top of the source archive.
const PIE_FOLDER: &str = "talario-php/pie/";

pub fn run() -> Result<()> {
    packages::provide(&[packages::GIT])?;
    let archives = [source()?, prebuilt()?, package()?];
    let folder = workspace::target_dir().join("dist");
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    let sums: String = archives.iter().map(|(name, bytes)| format!("{}  {name}\n", workspace::sha256(bytes))).collect();
    for (name, bytes) in archives.into_iter().chain([("SHA256SUMS".into(), sums.into())]) {
        std::fs::write(folder.join(&name), bytes)?;
        println!("{}", folder.join(name).display());
    }
    Ok(())
}

fn source() -> Result<(String, Vec<u8>)> {
    let lift = |(path, contents): (String, _)| (path.strip_prefix(PIE_FOLDER).unwrap_or(&path).to_owned(), contents);
    let files = with_version(tracked(&RUST)?.into_iter().map(lift).collect())?;
    Ok((format!("php_talario-{VERSION}-src.tgz"), archive::tgz(&format!("talario-{VERSION}"), &files)?))
}

fn prebuilt() -> Result<(String, Vec<u8>)> {
    let stripped = workspace::target_dir().join("talario.so");
    Command::new("strip").arg("-x").arg("-o").arg(&stripped).arg(Php::build()?.extension).run()?;
    let mut files = tracked(&[notices::FILE])?;
    files.insert("talario.so".into(), std::fs::read(stripped)?);
    files.extend(notices::licences()?);

    let minor = php::evaluate("PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION")?;
    let build = php::evaluate("PHP_DEBUG ? '-debug' : '', PHP_ZTS ? '-zts' : '-nts'")?;
    let arch = if ARCH == "aarch64" { "arm64" } else { ARCH };
    let system = match OS {
        "macos" => "darwin-bsdlibc",
        _ if cfg!(target_env = "musl") => "linux-musl",
        _ => "linux-glibc",
    };
    Ok((format!("php_talario-{VERSION}_php{minor}-{arch}-{system}{build}.zip"), archive::zip(&files)?))
}

fn package() -> Result<(String, Vec<u8>)> {
    let files = tracked(&[&PACKAGE[..], &[":!php/tests", ":!php/api"]].concat())?;
    Ok((format!("talario-{VERSION}.zip"), archive::zip(&with_version(files)?)?))
}

/// The legal files, and those that git tracks under some paths, as they are in the working tree.
fn tracked(paths: &[&str]) -> Result<Files> {
    let mut git = Command::new("git");
    let listed = git.current_dir(workspace::root()).args(["ls-files", "-z", "--"]).args(LEGAL).args(paths).read()?;
    let read = |path: &str| {
        let contents = std::fs::read(workspace::root().join(path)).with_context(|| format!("cannot read {path}"))?;
        Ok((path.to_owned(), contents))
    };
    listed.split_terminator('\0').map(read).collect()
}

/// In a repository a tag gives the version, and an archive has none.
fn with_version(mut files: Files) -> Result<Files> {
    let manifest = files.get_mut("composer.json").context("git does not track composer.json")?;
    let mut fields: Value = serde_json::from_slice(manifest)?;
    fields["version"] = VERSION.into();
    // That would send PIE to look for the archive that it already has.
    if let Some(extension) = fields.get_mut("php-ext").and_then(Value::as_object_mut) {
        extension.remove("download-url-method");
    }
    *manifest = serde_json::to_vec_pretty(&fields)?;
    Ok(files)
}
