//! Running other programs.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub trait Run {
    /// The command as it would be typed.
    fn display(&self) -> String;

    /// Says what it runs, runs it, and fails if that does.
    fn run(&mut self) -> Result<()>;

    /// Runs it and returns what it printed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn display(&self) -> String {
        let program = std::path::Path::new(self.get_program()).file_name().unwrap_or_default();
        std::iter::once(program).chain(self.get_args()).map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
    }

    fn run(&mut self) -> Result<()> {
        eprintln!("$ {}", self.display());
        let status = self.status().with_context(|| format!("cannot run `{}`", self.display()))?;
        ensure!(status.success(), "`{}` failed ({status})", self.display());
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output =
            self.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run `{}`", self.display()))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success(), "`{}` failed ({})\n{printed}", self.display(), output.status);
        Ok(printed.trim().to_owned())
    }
}

pub fn is_root() -> bool {
    Command::new("id").arg("-u").read().is_ok_and(|user| user == "0")
}

/// Through sudo, unless this is root already.
pub fn as_root(program: &str) -> Command {
    if is_root() {
        return Command::new(program);
    }
    let mut sudo = Command::new("sudo");
    sudo.args((!std::io::stdin().is_terminal()).then_some("--non-interactive")).arg(program);
    sudo
}

/// Replaces this process with the command, so that its output, signals and exit status are the caller's own.
pub fn become_process(mut command: Command) -> Result<()> {
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    Err(error).with_context(|| format!("cannot run `{}`", command.display()))
}
