//! Building the extension, and running PHP with it. `PHP_CONFIG` picks the PHP.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process::Run;
use crate::{packages, workspace};

/// Carries the code of `php -r`.
const CODE_VARIABLE: &str = "TALARIO_XTASK_CODE";

/// The options of php that take the next argument as their value.
const TAKES_VALUE: [&str; 6] = ["-d", "--define", "-c", "--php-ini", "-z", "--zend-extension"];

pub struct Php {
    program: PathBuf,
    pub extension: PathBuf,
}

pub fn php_config() -> OsString {
    std::env::var_os("PHP_CONFIG").unwrap_or_else(|| "php-config".into())
}

/// The PHP that the headers are for.
pub fn program() -> Option<PathBuf> {
    let output = Command::new(php_config()).arg("--php-binary").output().ok()?;
    Some(PathBuf::from(String::from_utf8_lossy(&output.stdout).trim())).filter(|program| program.is_file())
}

pub fn has_module(name: &str) -> bool {
    let listed = Command::new(program().unwrap_or_else(|| "php".into())).arg("-m").output();
    listed.is_ok_and(|listed| String::from_utf8_lossy(&listed.stdout).lines().any(|module| module == name))
}

impl Php {
    pub fn build() -> Result<Self> {
        packages::provide(packages::EXTENSION)?;
        let mut cargo = workspace::cargo(["build", "--release", "--package", "talario-php"]);
        let extension = workspace::target_dir().join(format!("release/{DLL_PREFIX}talario_php{DLL_SUFFIX}"));
        // Only the first build is long enough to need its progress shown.
        cargo.args(extension.exists().then_some("--quiet")).stdin(Stdio::null()).read()?;
        Ok(Self { program: program().unwrap_or_else(|| "php".into()), extension })
    }

    /// `php ARGUMENTS`, with the extension and the package loaded.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Command {
        let mut arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let mut php = Command::new(&self.program);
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
    fn only_phps_own_r_option_is_code() {
        let code = |line: &str| inline_code(&mut line.split(' ').map(OsString::from).collect::<Vec<_>>()).cloned();
        assert_eq!(code("-n -d a=1 -r code -- -r other"), Some("code".into()));
        assert_eq!(
            [code("script.php -r x"), code("-f script.php -r x"), code("-- -r x"), code("-r")],
            [None, None, None, None]
        );
    }
}
