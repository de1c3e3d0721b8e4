//! Compiles the C shim against the PHP that `PHP_CONFIG` names, as phper does its own.

use std::process::Command;

fn main() {
    let sources = ["src/zend/accesses.c", "src/zend/shim.c"];
    sources.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    println!("cargo::rerun-if-env-changed=PHP_CONFIG");
    let php_config = std::env::var_os("PHP_CONFIG").unwrap_or_else(|| "php-config".into());
    let includes = Command::new(php_config).arg("--includes").output().expect("php-config runs").stdout;
    let mut build = cc::Build::new();
    for include in String::from_utf8_lossy(&includes).split_whitespace() {
        build.flag("-isystem").flag(include.trim_start_matches("-I"));
    }
    build.files(sources).compile("talario_shim");

    phper_build::register_link_args();
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Worker threads and thread-local destructors outlive PHP's dlclose.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
}
