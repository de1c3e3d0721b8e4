//! Prints `docs/capabilities.md`, from the ops' definitions and the shaders.

mod dry_run;
mod onnx;
mod ops;
mod shaders;

fn main() -> anyhow::Result<()> {
    let shaders = shaders::read()?;
    print!(
        "# Capabilities

`cargo xtask census` writes this page. [Tensors](tensors.md) says how PyTorch's names map to these, and
[`php/stubs/talario.php`](../php/stubs/talario.php) has every signature.

An op's dtypes are those of its main input that it accepts, or for a factory, those that it can make. Its kernels are
those that it and its gradient launch. Each runs on the CPU, and on Vulkan in the shader of that name.
{}
## ONNX operators

[ONNX models](onnx.md) can have these. [ONNX operators](onnx-operators.md) has their limits.

{}
## Shaders

All need Vulkan 1.2 and a compute queue. A device can do without those for `Precision::Fast`.

{}",
        ops::tables(&shaders)?,
        onnx::table(),
        shaders::table(&shaders),
    );
    Ok(())
}
