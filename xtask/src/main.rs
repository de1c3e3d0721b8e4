//! x
mod process;
mod shaders;
mod tools;
mod workspace;
fn main() -> anyhow::Result<()> {
    shaders::compile()
}
