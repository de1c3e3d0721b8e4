//! The crates that the extension links, and their licences.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;
use crate::workspace;

pub const FILE: &str = "THIRD-PARTY.md";

/// The platform is fixed, so that the list is the same wherever it is made.
const PLATFORM: &str = "x86_64-unknown-linux-gnu";

const HEADING: &str = "# Third-party notices

On Linux, the extension links these crates and Rust's standard library (MIT OR Apache-2.0). The prebuilt archive has the
licence files that each ships, under `licenses/`. `cargo xtask census` writes this page, and [NOTICE](NOTICE) has the other credits.

| crate | version | licence |
|---|---|---|";

/// Each one's manifest, as `cargo metadata` has it.
fn linked() -> Result<Vec<Value>> {
    let mut tree =
        workspace::cargo(["tree", "--locked", "--package", "talario-php", "--edges", "normal,no-proc-macro"]);
    let tree = tree.args(["--target", PLATFORM, "--prefix", "none"]).read()?;
    let used: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata =
        workspace::cargo(["metadata", "--locked", "--format-version", "1", "--filter-platform", PLATFORM]).read()?;
    let mut packages: Vec<Value> =
        serde_json::from_value(serde_json::from_str::<Value>(&metadata)?["packages"].take())?;
    // The lines of our own crates end with their paths, and so match nothing.
    packages.retain(|package| used.contains(&*format!("{} v{}", field(package, "name"), field(package, "version"))));
    packages.sort_by_cached_key(|package| ["name", "version"].map(|key| field(package, key).to_owned()));
    Ok(packages)
}

fn field<'a>(package: &'a Value, key: &str) -> &'a str {
    package[key].as_str().unwrap_or_default()
}

pub fn page() -> Result<String> {
    let row = |package: &Value| {
        let [name, version, repository] = ["name", "version", "repository"].map(|key| field(package, key));
        let licence = package["license"].as_str().with_context(|| format!("{name} does not name its licence"))?;
        let title = if repository.is_empty() { name.to_owned() } else { format!("[{name}]({repository})") };
        Ok(format!("\n| {title} | {version} | {licence} |"))
    };
    Ok(HEADING.to_owned() + &linked()?.iter().map(row).collect::<Result<String>>()?)
}

/// Their licence files, by paths for an archive.
pub fn licences() -> Result<Vec<(String, Vec<u8>)>> {
    let mut found = Vec::new();
    for package in linked()? {
        let [name, version, manifest] = ["name", "version", "manifest_path"].map(|key| field(&package, key));
        for file in workspace::files_in(&Path::new(manifest).with_file_name(""))? {
            let title = file.file_name().unwrap_or_default().to_string_lossy();
            let is_legal =
                ["LICEN", "COPY", "NOTICE", "UNLICEN"].iter().any(|start| title.to_uppercase().starts_with(start));
            if is_legal && file.is_file() {
                found.push((format!("licenses/{name}-{version}/{title}"), std::fs::read(&file)?));
            }
        }
    }
    Ok(found)
}
