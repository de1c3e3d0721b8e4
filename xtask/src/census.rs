//! `cargo xtask census`: the files that are written from the code.

use anyhow::{Result, ensure};

use crate::php::Php;
use crate::process::Run;
use crate::{notices, packages, workspace};

/// Writes them, or with `check`, fails if one is stale.
pub fn take(check: bool) -> Result<()> {
    packages::provide(&[packages::EXTENSION, packages::LIBRARIES].concat())?;
    let php = Php::build()?;
    let files = [
        ("docs/capabilities.md", workspace::cargo(["run", "--quiet", "--package", "census"]).read()?),
        ("php/stubs/talario.php", php.command(["-r", r"echo Talario\Internal\Native::stubs();"]).read()?),
        ("php/api/listing.txt", php.command([workspace::root().join("php/api/list.php")]).read()?),
        (notices::FILE, notices::page()?),
    ];
    for (name, text) in files {
        let (path, text) = (workspace::root().join(name), text + "\n");
        if check {
            let is_current = std::fs::read_to_string(path).is_ok_and(|saved| saved.replace("\r\n", "\n") == text);
            ensure!(is_current, "{name} is stale; run `cargo xtask census`");
        } else {
            std::fs::write(path, text)?;
        }
    }
    Ok(())
}
