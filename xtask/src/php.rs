//! Building the extension, and running PHP with it. `PHP_CONFIG` picks the PHP.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process::Run;
use crate::{packages, workspace};

/// Carries the code of `php -r`.
const CODE_VARIABLE: &str = "TALARIO_XTASK_CODE";

/// The options of php that take the next argument as their value.
const TAKES_VALUE: [&str; 6] = ["-d", "--define", "-c", "--php-ini", "-z", "--zend-extension"];

pub struct Php {
    pub extension: PathBuf,
    /// A folder with a `php.ini` that replaces the system's, if that one loads an installed Talario.
    configuration: Option<PathBuf>,
}

pub fn php_config() -> OsString {
    std::env::var_os("PHP_CONFIG").unwrap_or_else(|| "php-config".into())
}

/// The PHP that the headers are for.
pub fn program() -> Option<PathBuf> {
    let output = Command::new(php_config()).arg("--php-binary").output().ok()?;
    Some(PathBuf::from(String::from_utf8_lossy(&output.stdout).trim())).filter(|program| program.is_file())
}

/// That PHP as it is set up, without this checkout.
pub fn plain() -> Command {
    Command::new(program().unwrap_or_else(|| "php".into()))
}

/// Evaluates an expression in that plain PHP.
pub fn evaluate(expression: &str) -> Result<String> {
    plain().args(["-d", "display_errors=stderr", "-r", &format!("echo {expression};")]).read()
}

pub fn has_module(name: &str) -> bool {
    evaluate(&format!("extension_loaded('{name}')")).is_ok_and(|loaded| loaded == "1")
}

/// The ini files that it reads, in order.
pub fn ini_files() -> Result<Vec<PathBuf>> {
    let listed = evaluate(r#"php_ini_loaded_file(), ",\n", php_ini_scanned_files()"#)?;
    let paths = listed.lines().map(|line| line.trim_end_matches(','));
    Ok(paths.filter(|path| !path.is_empty()).map(PathBuf::from).collect())
}

/// Whether a line of an ini file loads the extension.
pub fn loads_talario(line: &str) -> bool {
    let Some((key, value)) = line.split(';').next().and_then(|setting| setting.split_once('=')) else { return false };
    let name = Path::new(value.trim().trim_matches(['"', '\''])).file_stem().unwrap_or_default();
    key.trim() == "extension" && (name == "talario" || name == "libtalario_php")
}

/// PHP keeps the first of two extensions with one name, so an installed Talario would hide the one just built.
fn configuration_without_talario() -> Result<Option<PathBuf>> {
    let files: Vec<_> = ini_files()?.iter().map(std::fs::read).collect::<Result<_, _>>()?;
    let text = String::from_utf8_lossy(&files.join(&b'\n')).into_owned();
    if !text.lines().any(loads_talario) {
        return Ok(None);
    }
    let folder = workspace::target_dir().join("php-ini");
    std::fs::create_dir_all(folder.join("empty"))?;
    let kept: String = text.lines().filter(|line| !loads_talario(line)).flat_map(|line| [line, "\n"]).collect();
    // Another command may be reading it.
    let draft = folder.join(std::process::id().to_string());
    std::fs::write(&draft, kept).and_then(|()| std::fs::rename(&draft, folder.join("php.ini")))?;
    Ok(Some(folder))
}

impl Php {
    pub fn build() -> Result<Self> {
        packages::provide(packages::EXTENSION)?;
        let mut cargo = workspace::cargo(["build", "--release", "--package", "talario-php"]);
        let extension = workspace::target_dir().join(format!("release/{DLL_PREFIX}talario_php{DLL_SUFFIX}"));
        // Only the first build is long enough to need its progress shown.
        cargo.args(extension.exists().then_some("--quiet")).stdin(Stdio::null()).read()?;
        Ok(Self { extension, configuration: configuration_without_talario()? })
    }

    /// `php ARGUMENTS`, with the extension and the package loaded.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        let mut arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let mut php = plain();
        if let Some(folder) = &self.configuration {
            php.env("PHPRC", folder).env("PHP_INI_SCAN_DIR", folder.join("empty"));
        }
        // PHP prepends no file to `-r`. With `eval`, the code can still start with `declare` or `namespace`.
        if let Some(code) = inline_code(&mut arguments) {
            let loader = format!("require ini_get('auto_prepend_file'); eval(getenv('{CODE_VARIABLE}'));");
            php.env(CODE_VARIABLE, std::mem::replace(code, loader.into()));
        }
        for (setting, path) in
            [("extension", &self.extension), ("auto_prepend_file", &workspace::root().join("php/autoload.php"))]
        {
            php.arg("-d").arg(format!("{setting}={}", path.display()));
        }
        php.args(arguments);
        php
    }
}

/// The argument of php's own `-r`, as opposed to a script's.
fn inline_code(arguments: &mut [OsString]) -> Option<&mut OsString> {
    let mut at = 0;
    loop {
        match arguments.get(at)?.to_str()? {
            "-r" | "--run" => return arguments.get_mut(at + 1),
            option if TAKES_VALUE.contains(&option) => at += 2,
            option if option.starts_with('-') && option != "--" => at += 1,
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_loads_talario_is_one() {
        let loading = ["extension=talario", " extension = \"/a/talario.so\" ; ours", "extension=/a/libtalario_php.so"];
        assert!(loading.into_iter().all(loads_talario));
        assert!(
            ![";extension=talario", "extension=/talario/redis.so", "talario.device=cpu"].into_iter().any(loads_talario)
        );
    }

    #[test]
    fn only_phps_own_r_option_is_code() {
        let code = |line: &str| inline_code(&mut line.split(' ').map(OsString::from).collect::<Vec<_>>()).cloned();
        assert_eq!(code("-n -d a=1 -r code -- -r other"), Some("code".into()));
        assert_eq!(
            [code("script.php -r x"), code("-f script.php -r x"), code("-- -r x"), code("-r")],
            [None, None, None, None]
        );
    }
}
