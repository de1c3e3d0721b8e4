//! On Debian and Ubuntu the missing packages are installed, and elsewhere they are listed.

use std::fs::File;
use std::io::IsTerminal;

use anyhow::{Result, ensure};

use super::Need;
use crate::process::{Run, as_root};

/// Installs what is missing. It fails only if something that is required is still missing afterwards.
pub fn provide(needs: &[Need]) -> Result<()> {
    let debian = File::open("/etc/debian_version").ok();
    // Commands take turns: apt cannot run twice at once, and a half-installed package would look present.
    debian.as_ref().map(File::lock).transpose()?;
    let missing: Vec<&Need> = needs.iter().filter(|need| !(need.is_met)()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("These are missing:");
    for need in &missing {
        eprintln!("  {} (Debian's {}){}", need.what, need.package, if need.optional { ", optional" } else { "" });
    }
    if debian.is_some()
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
    let at_terminal = std::io::stdin().is_terminal();
    let apt = |arguments: &[&str]| {
        let mut command = as_root("env");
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
