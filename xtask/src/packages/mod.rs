//! What the commands need of the system, and how to tell whether it is there.

mod apt;

use std::path::Path;
use std::process::Command;

use crate::{php, workspace};
pub use apt::provide;

#[derive(Clone, Copy)]
pub struct Need {
    /// Debian's name for it.
    pub package: &'static str,
    pub what: &'static str,
    /// Looks for the program or file, and not for the package, since it may have been installed another way.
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
    required("gcc", "a C compiler", || has_program("cc")),
    required("libclang-dev", "libclang", has_libclang),
];

pub const GIT: Need = required("git", "git", || has_program("git"));

pub const MPI: Need = required("openmpi-bin", "Open MPI", || has_program("mpirun"));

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
    required("php-json-schema", "justinrainbow/json-schema", || has_php_library("JsonSchema")),
    required("php-laravel-framework", "Laravel", || has_php_library("Illuminate/Foundation")),
];

pub const SERVERS: &[Need] = &[
    required("php-fpm", "PHP-FPM", || has_file("/usr/sbin", |file| file.to_string_lossy().contains("php-fpm"))),
    required("nginx-light", "nginx", || has_program("nginx")),
    required("wrk", "wrk", || has_program("wrk")),
    required("procps", "pgrep", || has_program("pgrep")),
];

pub const TESTS: &[Need] = &[
    required("curl", "curl", || has_program("curl")),
    required("ca-certificates", "certificates, to download a model", || Path::new("/etc/ssl").exists()),
    required("python3-pip", "pip, to download ONNX's node tests", || {
        Command::new("python3").args(["-m", "pip", "--version"]).output().is_ok_and(|output| output.status.success())
    }),
    required("composer", "Composer", || has_program("composer")),
    required("php-sqlite3", "PHP's SQLite driver", || php::has_module("pdo_sqlite")),
    required("php-pgsql", "PHP's PostgreSQL driver", || php::has_module("pdo_pgsql")),
    required("php-redis", "PHP's Redis client", || php::has_module("redis")),
    required("redis-server", "Redis", || has_program("redis-server")),
    MPI,
    optional("iproute2", "ip, for network namespaces", || has_program("ip")),
    optional("libapache2-mod-php", "PHP as a module of Apache", || {
        has_file("/usr/lib/apache2/modules", |file| file.to_string_lossy().contains("libphp"))
    }),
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
