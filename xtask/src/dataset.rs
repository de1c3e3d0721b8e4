//! Finding Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research; MIT licence).

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use crate::packages::{Need, optional};
use crate::process::Run;
use crate::workspace;

const DEBIAN_FOLDER: &str = "/usr/share/datasets/fashion-mnist";
const SOURCE: &str = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion";

/// Each with the SHA-256 of its contents once decompressed.
const FILES: [(&str, &str); 4] = [
    ("train-images-idx3-ubyte", "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"),
    ("train-labels-idx1-ubyte", "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"),
    ("t10k-images-idx3-ubyte", "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"),
    ("t10k-labels-idx1-ubyte", "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"),
];

fn download_folder() -> PathBuf {
    workspace::cache_dir().join("fashion-mnist")
}

fn missing_file(folder: &Path) -> Option<&'static str> {
    FILES
        .iter()
        .map(|(name, _)| *name)
        .find(|name| !folder.join(name).is_file() && !folder.join(format!("{name}.gz")).is_file())
}

fn installed() -> Option<PathBuf> {
    [DEBIAN_FOLDER.into(), download_folder()].into_iter().find(|folder| missing_file(folder).is_none())
}

/// The package to install, unless the user has given a folder.
pub fn needs(given: Option<&Path>) -> &'static [Need] {
    const PACKAGE: Need =
        optional("dataset-fashion-mnist", "Fashion-MNIST, which is otherwise downloaded", || installed().is_some());
    if given.is_some() { &[] } else { &[PACKAGE] }
}

/// The folder that was given, or else an installed copy, or else a download.
pub fn locate(given: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(folder) = given {
        if let Some(name) = missing_file(&folder) {
            anyhow::bail!("{} has neither {name} nor {name}.gz", folder.display());
        }
        return Ok(std::path::absolute(folder)?);
    }
    installed().map(Ok).unwrap_or_else(|| {
        let folder = download_folder();
        for (name, checksum) in FILES {
            let file = format!("{name}.gz");
            download(&format!("{SOURCE}/{file}"), checksum, &folder.join(file))
                .context("cannot download Fashion-MNIST; pass --data DIR")?;
        }
        Ok(folder)
    })
}

/// The target appears only once it is whole and checked.
fn download(url: &str, checksum: &str, target: &Path) -> Result<()> {
    let partial = target.with_extension("partial");
    Command::new("curl")
        .args(["--fail", "--location", "--progress-bar", "--create-dirs", "--output"])
        .arg(&partial)
        .arg(url)
        .run()?;
    let mut contents = Vec::new();
    let is_gzip = GzDecoder::new(std::fs::File::open(&partial)?).read_to_end(&mut contents).is_ok();
    ensure!(is_gzip && workspace::sha256(&contents) == checksum, "{url} does not have the expected checksum");
    Ok(std::fs::rename(partial, target)?)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_download_is_kept_only_if_its_checksum_is_right() -> Result<()> {
        let folder = std::env::temp_dir().join(format!("talario-download-{}", std::process::id()));
        std::fs::create_dir_all(&folder)?;
        let (source, target) = (folder.join("source.gz"), folder.join("new/target.gz"));
        flate2::write::GzEncoder::new(std::fs::File::create(&source)?, flate2::Compression::fast())
            .write_all(b"pixels")?;
        let url = format!("file://{}", source.display());

        let error = download(&url, &workspace::sha256(b"other pixels"), &target).unwrap_err();
        assert!(error.to_string().contains("checksum") && !target.exists(), "{error}");
        download(&url, &workspace::sha256(b"pixels"), &target)?;
        assert_eq!(std::fs::read(&target)?, std::fs::read(&source)?);
        Ok(std::fs::remove_dir_all(folder)?)
    }
}
