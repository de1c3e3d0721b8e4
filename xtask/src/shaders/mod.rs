//! `cargo xtask shaders`: GLSL to SPIR-V. The SPIR-V is committed with a hash of its sources, so that building
//! Talario never needs shaderc.

mod glsl;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::process::Run;
use crate::{tools, workspace};

const HASH_FILE: &str = "spirv/sources.sha256";

fn folder() -> PathBuf {
    workspace::root().join("talario-vulkan/shaders")
}

/// Every shader and include file, by name.
fn sources() -> Result<BTreeMap<String, String>> {
    let mut sources: BTreeMap<_, _> =
        glsl::generated().into_iter().map(|(name, text)| (name.to_owned(), text)).collect();
    for file in workspace::files_in(&folder())? {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.ends_with(".comp") || name.ends_with(".glsl") {
            sources.insert(name, std::fs::read_to_string(file)?.replace("\r\n", "\n"));
        }
    }
    Ok(sources)
}

fn hash(sources: &BTreeMap<String, String>) -> String {
    workspace::sha256(sources.iter().flat_map(|(name, text)| [name, "\0", text, "\0"]).collect::<String>().as_bytes())
        + "\n"
}

/// Whether the committed SPIR-V was made from today's sources.
#[cfg(any(test, not(feature = "shaderc")))]
pub fn is_current() -> Result<bool> {
    Ok(std::fs::read_to_string(folder().join(HASH_FILE)).ok() == Some(hash(&sources()?)))
}

/// Runs spirv-val on each committed module. The validation layer runs it on those that are linked at run time.
pub fn validate() -> Result<()> {
    let mut modules = workspace::files_in(&folder().join("spirv"))?;
    modules.retain(|file| file.extension().is_some_and(|extension| extension == "spv"));
    anyhow::ensure!(!modules.is_empty(), "there is no SPIR-V to validate");
    modules.iter().try_for_each(|module| tools::spirv_val()?.args(["--target-env", "vulkan1.2"]).arg(module).run())
}

#[cfg(feature = "shaderc")]
pub fn compile() -> Result<()> {
    let (sources, compiler) = (sources()?, shaderc::Compiler::new()?);
    let options = |optimise: bool| -> Result<shaderc::CompileOptions<'_>> {
        let mut options = shaderc::CompileOptions::new()?;
        options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
        options.set_warnings_as_errors();
        options.set_include_callback(|name, _, _, _| {
            let content = sources.get(name).ok_or("no such file")?.clone();
            Ok(shaderc::ResolvedInclude { resolved_name: name.to_owned(), content })
        });
        if optimise {
            options.set_optimization_level(shaderc::OptimizationLevel::Performance);
        }
        Ok(options)
    };
    for (name, text) in &sources {
        if let Some(stem) = name.strip_suffix(".comp") {
            // glslang can emit invalid SPIR-V. The optimiser validates its input, so it is run for that alone.
            compiler.compile_into_spirv(text, shaderc::ShaderKind::Compute, name, "main", Some(&options(true)?))?;
            let module = compiler.compile_into_spirv(
                text,
                shaderc::ShaderKind::Compute,
                name,
                "main",
                Some(&options(false)?),
            )?;
            std::fs::write(folder().join(format!("spirv/{stem}.spv")), module.as_binary_u8())?;
            eprintln!("compiled {name}");
        }
    }
    Ok(std::fs::write(folder().join(HASH_FILE), hash(&sources))?)
}

/// Builds this program again with shaderc linked in, and has that do the work.
#[cfg(not(feature = "shaderc"))]
pub fn compile() -> Result<()> {
    if is_current()? {
        eprintln!("the SPIR-V is up to date");
        return Ok(());
    }
    let mut cargo = workspace::cargo(["run", "--quiet", "--package", "xtask", "--features", "shaderc"]);
    // A folder of its own, so that the running program is not replaced.
    cargo.arg("--target-dir").arg(workspace::target_dir().join("shaderc")).args(["--", "shaders"]);
    tools::use_shaderc(&mut cargo)?;
    cargo.run()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_spirv_is_current() {
        assert!(
            super::is_current().unwrap(),
            "the shaders or the core's arithmetic changed; run `cargo xtask shaders`"
        );
    }
}
