//! What each shader is for, and the Vulkan features that its SPIR-V declares.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use spirv::{Capability, Op};

/// By name: what it computes, and the features that it needs.
pub type Shaders = BTreeMap<String, (String, Vec<&'static str>)>;

const HEADER_WORDS: usize = 5;

pub fn read() -> Result<Shaders> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../talario-vulkan/shaders");
    let mut shaders = Shaders::new();
    for entry in std::fs::read_dir(&folder)? {
        let path = entry?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".comp")) else { continue };
        let source = std::fs::read_to_string(&path)?;
        let comment =
            source.lines().find_map(|line| line.strip_prefix("// ")).context("a shader starts with a comment")?;
        let purpose = comment.split_once(": ").map_or(comment, |(head, _)| head).split('.').take(1).collect();
        shaders
            .insert(name.to_owned(), (purpose, features(&std::fs::read(folder.join(format!("spirv/{name}.spv")))?)?));
    }
    Ok(shaders)
}

/// A module starts with its capabilities, of two words each.
fn features(module: &[u8]) -> Result<Vec<&'static str>> {
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let declared =
        words[HEADER_WORDS..].chunks(2).take_while(|instruction| instruction[0] & 0xffff == Op::Capability as u32);
    let feature = |instruction: &[u32]| {
        Ok(Some(match Capability::from_u32(instruction[1]) {
            Some(Capability::Shader | Capability::GroupNonUniform) => return Ok(None),
            Some(Capability::Int64) => "shaderInt64",
            Some(Capability::PhysicalStorageBufferAddresses) => "bufferDeviceAddress",
            Some(Capability::StorageBuffer16BitAccess) => "storageBuffer16BitAccess",
            Some(Capability::StorageBuffer8BitAccess) => "storageBuffer8BitAccess",
            Some(Capability::Float16) => "shaderFloat16",
            Some(Capability::VulkanMemoryModel) => "vulkanMemoryModel",
            Some(Capability::CooperativeMatrixKHR) => "cooperativeMatrix",
            Some(Capability::BFloat16TypeKHR) => "shaderBFloat16Type",
            Some(Capability::BFloat16CooperativeMatrixKHR) => "shaderBFloat16CooperativeMatrix",
            Some(Capability::DotProduct) => "shaderIntegerDotProduct",
            Some(Capability::DotProductInput4x8BitPacked) => return Ok(None),
            other => bail!("name the Vulkan feature of the capability {other:?} here, and require it in adapter.rs"),
        }))
    };
    declared.map(feature).filter_map(Result::transpose).collect()
}

pub fn table(shaders: &Shaders) -> String {
    let rows = shaders
        .iter()
        .map(|(name, (purpose, features))| format!("| {name} | {purpose} | `{}` |\n", features.join("` `")));
    "| shader | computes | features |\n|---|---|---|\n".to_owned() + &rows.collect::<String>()
}
