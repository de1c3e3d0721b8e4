//! The Vulkan devices, by id. Without the feature there are none.

pub use backend::{ids, open, ranked_ids};

#[cfg(feature = "vulkan")]
mod backend {
    use std::cmp::Reverse;

    use talario_core::bail;
    use talario_vulkan::{Adapter, Limits, Vulkan, adapters};

    use crate::{Device, Result};

    pub fn ids() -> Vec<String> {
        adapters().unwrap_or_default().iter().map(Adapter::id).collect()
    }

    /// The best comes first. A launcher's processes on one host start with different ones of its kind.
    pub fn ranked_ids(only_gpus: bool) -> Result<Vec<String>> {
        let mut ranked: Vec<&Adapter> = adapters()?.iter().filter(|adapter| adapter.is_gpu() || !only_gpus).collect();
        ranked.sort_by_key(|adapter| Reverse(adapter.rank()));
        let kind = |adapter: &Adapter| (adapter.is_gpu(), adapter.is_discrete());
        let equals = ranked.iter().take_while(|adapter| kind(adapter) == kind(ranked[0])).count();
        ranked[..equals].rotate_left(talario_distributed::local_rank() % equals.max(1));
        Ok(ranked.into_iter().map(Adapter::id).collect())
    }

    pub fn open(id: &str) -> Result<Device> {
        let adapters = adapters()?;
        let Some(adapter) = adapters.iter().find(|adapter| adapter.id() == id) else {
            let known: Vec<_> =
                adapters.iter().map(|adapter| format!("{} ({})", adapter.id(), adapter.name())).collect();
            bail!(Device, "the Vulkan devices are [{}]", known.join(", "));
        };
        Vulkan::open(adapter, Limits::of(adapter)).map(Device::new)
    }
}

#[cfg(not(feature = "vulkan"))]
mod backend {
    use talario_core::bail;

    use crate::{Device, Result};

    pub fn ids() -> Vec<String> {
        Vec::new()
    }

    pub fn ranked_ids(_only_gpus: bool) -> Result<Vec<String>> {
        refuse()
    }

    pub fn open(_id: &str) -> Result<Device> {
        refuse()
    }

    fn refuse<T>() -> Result<T> {
        bail!(Device, "talario was built without its feature 'vulkan'")
    }
}
