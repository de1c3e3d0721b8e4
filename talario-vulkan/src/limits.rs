//! What the backend may ask of a device. Tests hold a device to less than it has, to stand in for other GPUs.

use ash::vk;

use crate::Adapter;
use crate::matrices::MatrixUnits;

/// In multiply-adds: about a tenth of a second on a slow laptop. amdgpu resets a GPU after 2 seconds, and Panthor after 5.
const SUBMISSION: u64 = 1 << 35;

/// The GPUs of phones and single-board computers are far slower, and Panfrost allows half a second.
const MOBILE_SUBMISSION: u64 = 1 << 31;

/// Imagination, Arm, Broadcom and Qualcomm.
const MOBILE_VENDORS: [u32; 4] = [0x1010, 0x13b5, 0x14e4, 0x5143];

/// Some drivers compute a shader's byte offsets in 32 bits.
const MAX_BUFFER_BYTES: u64 = 1 << 32;

/// What the backend may ask of a device.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub(crate) shared_bytes: u32,
    pub(crate) invocations: u32,
    /// The workgroups of one dispatch.
    pub workgroups: usize,
    /// The bytes of one buffer.
    pub largest_buffer: usize,
    /// A submission ends once it has this many multiply-adds, well before a watchdog would reset the GPU.
    pub(crate) submission_work: u64,
    /// A kernel of more multiply-adds is cut into several submissions.
    pub kernel_work: u64,
    /// The memory types that both the GPU and the host use directly. With none, transfers are staged.
    pub(crate) unified_types: u32,
    /// Whether the host reads those through its caches. On AMD's APUs it does not, so downloads are staged.
    pub unified_is_cached: bool,
    /// Whether long loops are worth the time that unrolling them takes to compile.
    pub(crate) unroll: bool,
    /// A long product with fewer outputs is split along k.
    pub(crate) enough_outputs: usize,
    pub(crate) matrices: Option<MatrixUnits>,
    /// Whether shaders may use the dot product of four bytes.
    pub(crate) integer_dot: bool,
}

impl Limits {
    /// No more than Vulkan guarantees of every device, and so few cores that no product is split along k.
    pub fn minimum(adapter: &Adapter) -> Self {
        Self {
            shared_bytes: 16 << 10,
            invocations: 128,
            workgroups: 65_535,
            largest_buffer: 1 << 30,
            unified_types: 0,
            unified_is_cached: false,
            enough_outputs: 0,
            matrices: None,
            integer_dot: false,
            ..Self::of(adapter)
        }
    }

    /// What a device has.
    pub fn of(adapter: &Adapter) -> Self {
        let limits = &adapter.properties.limits;
        let (unified_types, unified_is_cached) = unified_types(adapter);
        let is_mobile = MOBILE_VENDORS.contains(&adapter.properties.vendor_id);
        let submission_work = if is_mobile { MOBILE_SUBMISSION } else { SUBMISSION };
        // Each cut leaves cores idle, and a card's speed grows with its memory: 2 GiB is one of the slowest.
        let for_a_card = if adapter.is_discrete() { 16 * adapter.heap_bytes() } else { 0 };
        Self {
            shared_bytes: limits.max_compute_shared_memory_size,
            invocations: limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]),
            workgroups: limits.max_compute_work_group_count[0] as usize,
            largest_buffer: adapter.largest_buffer().min(MAX_BUFFER_BYTES) as usize,
            submission_work,
            kernel_work: submission_work.max(for_a_card),
            unified_types,
            unified_is_cached,
            unroll: adapter.is_gpu(),
            // About two of the largest tiles for each core of a large GPU.
            enough_outputs: 1 << 22,
            matrices: adapter.matrices(),
            integer_dot: adapter.has_integer_dot(),
        }
    }
}

/// A mask of memory types, and whether they are cached. If any are, it has only those.
fn unified_types(adapter: &Adapter) -> (u32, bool) {
    use vk::MemoryPropertyFlags as Flags;
    let memory = &adapter.memory;
    let with = |flags| -> u32 {
        let suits = |kind: &vk::MemoryType| {
            kind.property_flags.contains(flags)
                && memory.memory_heaps[kind.heap_index as usize].size == adapter.heap_bytes()
                // A card's memory may be visible too, but only across its bus.
                && !adapter.is_discrete()
        };
        memory.memory_types_as_slice().iter().enumerate().map(|(index, kind)| u32::from(suits(kind)) << index).sum()
    };
    let unified = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    match with(unified | Flags::HOST_CACHED) {
        0 => (with(unified), false),
        cached => (cached, true),
    }
}
