//! Talario's GPU backend, on Vulkan 1.2 compute shaders.
//!
//! The loader is opened at run time, so a machine without one simply has no adapters. `docs/architecture.md`
//! explains how a plan becomes a command buffer.
//!
//! This crate is plumbing, and may change in any release. Applications depend on `talario`, which re-exports what is
//! stable.
//!
//! ```
//! use talario_core::Device;
//! use talario_vulkan::{Limits, Vulkan, adapters};
//!
//! for adapter in adapters().unwrap_or_default() {
//!     match Vulkan::open(adapter, Limits::of(adapter)) {
//!         Ok(backend) => assert_eq!(Device::new(backend).info().id, adapter.id()),
//!         Err(cause) => println!("{} cannot be used: {cause}", adapter.name()),
//!     }
//! }
//! # Ok::<(), talario_core::Error>(())
//! ```

mod adapter;
mod backend;
mod buffer;
mod disk_cache;
mod faults;
mod frames;
mod gpu;
mod instance;
mod kernels;
mod limits;
mod matrices;
mod pipelines;
mod probe;
mod program;
mod spirv;
mod timestamps;

pub use adapter::{Adapter, adapters};
pub use backend::Vulkan;
pub use limits::Limits;

use ash::vk;
use talario_core::{Error, Result, error};

/// Turns a Vulkan status into an error that names the call.
trait Checked<T> {
    fn checked(self, call: &str) -> Result<T>;
}

impl<T> Checked<T> for ash::prelude::VkResult<T> {
    fn checked(self, call: &str) -> Result<T> {
        self.map_err(|status| -> Error {
            match status {
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                    error!(Memory, "the GPU's driver is out of memory ({status:?} from {call})")
                }
                vk::Result::ERROR_DEVICE_LOST => {
                    error!(Device, "the GPU was lost, and its tensors with it ({status:?} from {call})")
                }
                _ => error!(Device, "{call} failed with {status:?}"),
            }
        })
    }
}
