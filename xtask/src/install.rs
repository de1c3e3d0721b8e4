//! `cargo xtask install`: the extension in PHP's folder, and a line that loads it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::php::{self, Php};
use crate::process::{Run, as_root};
use crate::workspace::{self, VERSION};

const LINE: &str = "extension=talario";

pub fn run() -> Result<()> {
    let built = Php::build()?.extension;
    let installed = Path::new(&php::evaluate("ini_get('extension_dir')")?).join("talario.so");
    place(&built, &installed)?;
    enable()?;
    let loaded = php::evaluate("phpversion('talario')")?;
    ensure!(loaded == VERSION, "PHP does not load {}; `php -v` says why", installed.display());
    eprintln!(
        "Talario {VERSION} is installed for PHP {}. Restart PHP-FPM and any workers.",
        php::evaluate("PHP_VERSION")?
    );
    Ok(())
}

fn enable() -> Result<()> {
    let read = |file: &PathBuf| std::fs::read_to_string(file).unwrap_or_default();
    if php::ini_files()?.iter().any(|file| read(file).lines().any(php::loads_talario)) {
        return Ok(());
    }
    let scanned = php::evaluate("getenv('PHP_INI_SCAN_DIR') ?: PHP_CONFIG_FILE_SCAN_DIR")?;
    match std::env::split_paths(&scanned).find(|folder| folder.is_absolute()) {
        // Debian has a folder of settings for each SAPI, and a tool that links a file into all of them.
        Some(folder) if folder.starts_with("/etc/php") && folder.join("../../mods-available").is_dir() => {
            let version = php::evaluate("PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION")?;
            append_line(Path::new(&format!("/etc/php/{version}/mods-available/talario.ini")))?;
            as_root("/usr/sbin/phpenmod").args(["-v", &version, "talario"]).run()
        }
        Some(folder) => append_line(&folder.join("talario.ini")),
        None => append_line(Path::new(&php::evaluate("php_ini_loaded_file() ?: PHP_CONFIG_FILE_PATH . '/php.ini'")?)),
    }
}

/// The file may have the user's own settings.
fn append_line(file: &Path) -> Result<()> {
    let mut text = if file.exists() { std::fs::read(file)? } else { Vec::new() };
    if String::from_utf8_lossy(&text).lines().any(php::loads_talario) {
        return Ok(());
    }
    text.extend(format!("{}{LINE}\n", if text.is_empty() { "" } else { "\n" }).bytes());
    let draft = workspace::target_dir().join("talario.ini");
    std::fs::write(&draft, text)?;
    if file.exists() { writing(file, "cp").arg(draft).arg(file).run() } else { place(&draft, file) }
}

/// `install` makes a new file, so a running PHP keeps the one that it has mapped.
fn place(source: &Path, target: &Path) -> Result<()> {
    let folder = target.parent().unwrap_or(target);
    if !folder.exists() {
        writing(folder, "install").arg("-d").arg(folder).run()?;
    }
    writing(folder, "install").args(["-m", "644"]).arg(source).arg(target).run()
}

/// A program that may write at `path`.
fn writing(path: &Path, program: &str) -> Command {
    let existing = path.ancestors().find(|path| path.exists()).unwrap_or(path);
    let is_writable = Command::new("test").arg("-w").arg(existing).status().is_ok_and(|status| status.success());
    if is_writable { Command::new(program) } else { as_root(program) }
}
