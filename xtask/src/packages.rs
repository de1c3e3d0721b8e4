//! System packages. On Debian and Ubuntu the missing ones are installed, and elsewhere they are listed.

use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::Run;
use crate::{php, workspace};

#[derive(Clone, Copy)]
pub struct Need {
    /// Debian's name for it.
    pub package: &'static str,
    pub what: &'static str,
    /// Looks for the thing itself, since it may not have come from that package.
    pub is_met: fn() -> bool,
    /// Whether the command can do without it.
    pub optional: bool,
}

const fn required(package: &'static str, what: &'static str, is_met: fn() -> bool) -> Need {
    Need { package, what, is_met, optional: false }
}

pub const fn optional(package: &'static str, what: &'static str, is_met: fn() -> bool) -> Need {
    Need { package, what, is_met, optional: true }
}

pub const EXTENSION: &[Need] = &[
    required("php-cli", "PHP 8.2 to 8.5", || php::program().is_some() || which::which("php").is_ok()),
    required("php-dev", "PHP's headers and php-config", || which::which(php::php_config()).is_ok()),
    required("libclang-dev", "libclang", has_libclang),
];

pub const VULKAN: &[Need] = &[
    optional("libvulkan1", "the Vulkan loader", || has_library("libvulkan.so")),
    optional("mesa-vulkan-drivers", "a Vulkan driver", || has_manifest("icd.d", ".json")),
];

pub const VALIDATION: Need = optional("vulkan-validationlayers", "Vulkan's validation layer", || {
    has_manifest("explicit_layer.d", "khronos_validation.json")
});

/// What the package and its tests build on. The type checker reads them too.
pub const LIBRARIES: &[Need] = &[
    required("phpunit", "PHPUnit 9 or later", || has_program("phpunit")),
    required("php-symfony-console", "symfony/console", || has_php_library("Symfony/Component/Console")),
    required("php-laravel-framework", "Laravel", || has_php_library("Illuminate/Foundation")),
    required("composer", "Composer's runtime API", || has_php_library("Composer")),
];

pub const SERVERS: &[Need] = &[
    required("php-fpm", "PHP-FPM", || has_file("/usr/sbin", |file| file.to_string_lossy().contains("php-fpm"))),
    required("nginx-light", "nginx", || has_program("nginx")),
    required("wrk", "wrk", || has_program("wrk")),
    required("procps", "pgrep", || has_program("pgrep")),
];

pub const TESTS: &[Need] = &[
    required("curl", "curl", || has_program("curl")),
    required("php-sqlite3", "PHP's SQLite driver", || php::has_module("pdo_sqlite")),
    required("php-redis", "PHP's Redis client", || php::has_module("redis")),
    required("redis-server", "Redis", || has_program("redis-server")),
    optional("libopenblas0-pthread", "OpenBLAS", || has_library("libopenblas.so.0")),
    optional("php-psr-log", "psr/log", || has_php_library("Psr/Log")),
    VALIDATION,
];

fn has_program(name: &str) -> bool {
    which::which(name).is_ok() || Path::new("/usr/sbin").join(name).exists()
}

fn has_php_library(folder: &str) -> bool {
    Path::new("/usr/share/php").join(folder).exists()
}

fn has_file(folder: impl AsRef<Path>, matches: impl Fn(&Path) -> bool) -> bool {
    workspace::files_in(folder.as_ref()).is_ok_and(|files| files.iter().any(|file| matches(file)))
}

fn has_library(name: &str) -> bool {
    Command::new("/sbin/ldconfig")
        .arg("-p")
        .output()
        .is_ok_and(|cache| String::from_utf8_lossy(&cache.stdout).contains(name))
}

fn has_manifest(kind: &str, suffix: &str) -> bool {
    let folders = ["/usr/share", "/usr/local/share", "/etc"].map(|prefix| format!("{prefix}/vulkan/{kind}"));
    folders.iter().any(|folder| has_file(folder, |file| file.to_string_lossy().ends_with(suffix)))
}

fn has_libclang() -> bool {
    let debian = || has_file("/usr/lib", |folder| folder.join("lib/libclang.so").exists());
    // macOS has it in the tools that Rust links with.
    cfg!(target_os = "macos") || std::env::var_os("LIBCLANG_PATH").is_some() || debian() || has_library("libclang.so")
}

/// Installs what is missing. It fails only if something that is required is still missing afterwards.
pub fn provide(needs: &[Need]) -> Result<()> {
    let missing: Vec<&Need> = needs.iter().filter(|need| !(need.is_met)()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("These are missing:");
    for need in &missing {
        eprintln!("  {} (Debian's {}){}", need.what, need.package, if need.optional { ", optional" } else { "" });
    }
    if Path::new("/etc/debian_version").exists()
        && let Err(error) = install(missing.iter().map(|need| need.package))
    {
        eprintln!("They were not installed: {error:#}");
    }
    let lacking: Vec<_> =
        missing.iter().filter(|need| !need.optional && !(need.is_met)()).map(|need| need.what).collect();
    ensure!(lacking.is_empty(), "install these, then run the command again: {}", lacking.join("; "));
    Ok(())
}

fn install<'a>(packages: impl Iterator<Item = &'a str>) -> Result<()> {
    let (at_terminal, is_root) = (std::io::stdin().is_terminal(), Command::new("id").arg("-u").read()? == "0");
    let apt = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args((!is_root && !at_terminal).then_some("--non-interactive"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]).args(arguments);
        // Standard output and input belong to whatever the command goes on to run.
        command.stdout(std::io::stderr()).stdin(std::process::Stdio::null());
        command
    };
    let (mut update, mut install) = (apt(&["update"]), apt(&["install", "--yes", "--no-install-recommends"]));
    install.args(packages);
    if at_terminal {
        eprint!("This would run:\n  {}\n  {}\nGo on? [Y/n] ", update.display(), install.display());
        let mut answer = String::new();
        let answered = std::io::stdin().read_line(&mut answer)? > 0;
        ensure!(answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "you declined");
    }
    // One broken source fails the update, and the rest may still serve.
    if let Err(error) = update.run() {
        eprintln!("warning: {error:#}");
    }
    install.run()
}
