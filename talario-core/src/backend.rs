//! What a device must provide. There are no per-op methods: a backend sees only whole plans.
#![allow(unsafe_code)]

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::kernel::IndexUse;
use crate::plan::Plan;
use crate::{DType, Result, host_vec};

/// Every allocated buffer, and every value in a plan's workspace, starts on a multiple of this many bytes.
pub const ALIGNMENT: usize = 256;

/// A description of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name to ask for it by: `cpu` or `vulkan:N`.
    pub id: String,
    /// What the hardware calls itself.
    pub name: String,
    /// Whether it gives the same bits as every other exact device.
    pub exact: bool,
    /// Whether it is a GPU, and not the CPU or a driver that emulates one.
    pub gpu: bool,
    /// The bytes of memory that tensors may use.
    pub memory: usize,
    /// What `Precision::Fast` rounds factors to here, if it changes anything.
    pub fast: Option<DType>,
}

impl DeviceInfo {
    #[doc(hidden)]
    pub fn new(id: String, name: String, exact: bool, gpu: bool, memory: usize) -> Self {
        Self { id, name, exact, gpu, memory, fast: None }
    }
}

/// A block of device memory.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Where kernels find it.
    pub address: u64,
    /// Its size.
    pub bytes: usize,
}

/// Writes the contents of a buffer.
pub type Fill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<()>;

/// What changes from one run of a plan to the next.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    /// The base address of each of the plan's slots.
    pub addresses: &'a [u64],
    /// The scalars of the kernels, as raw bits.
    pub scalars: &'a [u64],
    /// The address of [`Executable::scratch_bytes`] bytes that the backend may use as it likes.
    pub scratch: u64,
}

/// An index that a kernel found out of range.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// Who supplied it.
    pub source: &'static IndexUse,
    /// Its value.
    pub index: i64,
    /// The size that it had to be below.
    pub extent: usize,
}

/// What a backend asks of the plans that it is given. None of it changes a bit of any result.
#[derive(Clone, Copy, Debug)]
pub struct Preferences {
    /// The shortest rows that are worth a [`crate::kernel::Kernel::Rows`].
    pub shortest_row: usize,
    /// The longest that one can take.
    pub longest_row: usize,
    /// If its GEMM packs the second factor, the columns of a panel.
    pub panel_width: Option<usize>,
    /// Whether its GEMM takes 16-bit floats as the factors of a matmul, without their being packed.
    pub takes_16_bit_factors: bool,
    /// Up to this many rows go past 16-bit weights in a [`crate::kernel::Kernel::Linear`], and not in its GEMM.
    pub few_rows: usize,
    /// Whether the matrices of a [`crate::kernel::Winograd`] transform have channels side by side, and not tiles.
    pub channels_in_lanes: bool,
    /// A product with this many outputs keeps it busy. A long one with fewer is split along k.
    pub enough_outputs: usize,
    /// The length of the runs that the first pass of its sort gives.
    pub first_run: usize,
    /// Whether it can find the key of one rank without sorting.
    pub selects: bool,
    /// A sum down this many columns keeps it busy, however long they are.
    pub enough_columns: usize,
    /// The bytes of the largest buffer that it can allocate.
    pub largest_buffer: usize,
    /// A segment ends when it keeps this many bytes in use. A longer one needs less memory at its peak, since the planner
    /// sees when each value dies, but it holds on to buffers that have been dropped.
    pub segment_bytes: usize,
}

/// The timing of one launch, which carried out some consecutive steps of a plan.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The numbers of those steps.
    pub steps: Range<usize>,
    /// When they started.
    pub start: Instant,
    /// How long they took.
    pub duration: Duration,
}

/// A device that runs plans. Its work happens in the order it was asked for.
pub trait Backend {
    /// Describes the device.
    fn info(&self) -> &DeviceInfo;

    /// Whether a buffer's address is a host pointer, so that kernels can work on memory from elsewhere.
    fn uses_host_memory(&self) -> bool {
        false
    }

    /// Fails if it can never work again.
    fn expect_alive(&self) -> Result<()> {
        Ok(())
    }

    /// What it asks of plans.
    fn preferences(&self) -> Preferences {
        Preferences {
            shortest_row: 2,
            longest_row: crate::kernel::LONGEST_ROW,
            panel_width: None,
            takes_16_bit_factors: false,
            few_rows: 0,
            channels_in_lanes: false,
            enough_outputs: 0,
            first_run: crate::kernel::FIRST_RUN,
            selects: false,
            enough_columns: usize::MAX,
            largest_buffer: usize::MAX,
            segment_bytes: 1 << 30,
        }
    }

    /// Takes uninitialised memory.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// Gives memory back, once the work that uses it is done.
    ///
    /// # Safety
    /// `buffer` came from [`Backend::allocate`] and is not used again.
    unsafe fn free(&self, buffer: Buffer);

    /// Copies `data` to the start of `buffer`.
    ///
    /// # Safety
    /// `buffer` is live and at least that large.
    unsafe fn upload(&self, buffer: &Buffer, data: &[u8]) -> Result<()>;

    /// Has `fill` write the first `len` bytes of `buffer`, in place if the backend can.
    ///
    /// # Safety
    /// `buffer` is live and at least that large, and no array can be read from it yet.
    unsafe fn upload_with(&self, buffer: &Buffer, len: usize, fill: Fill<'_>) -> Result<()> {
        let mut staged = host_vec(len)?;
        staged.resize(len, 0);
        fill(&mut staged)?;
        // SAFETY: the same contract.
        unsafe { self.upload(buffer, &staged) }
    }

    /// Waits for earlier work, then fills `data` from `offset` bytes into `buffer`.
    ///
    /// # Safety
    /// `buffer` is live, and that range of it has been written.
    unsafe fn download(&self, buffer: &Buffer, offset: usize, data: &mut [u8]) -> Result<()>;

    /// Prepares a plan to be run any number of times.
    fn compile(&self, plan: &Plan) -> Result<Box<dyn Executable>>;

    /// Blocks until all work is done.
    fn wait(&self) -> Result<()>;

    /// Takes the first fault since the last call, if work that has finished met one. Until it is taken,
    /// guarded kernels do nothing.
    fn take_fault(&self) -> Result<Option<Fault>>;
}

/// A compiled plan.
pub trait Executable {
    /// The working memory that a run needs.
    fn scratch_bytes(&self) -> usize;

    /// Starts the plan. It may return before the work is done.
    ///
    /// # Safety
    /// Under `bindings`, every view in the plan and the scratch range lie within live buffers of this backend.
    unsafe fn run(&self, bindings: Bindings<'_>) -> Result<()>;

    /// Runs the plan to its end, one launch at a time, and times each.
    ///
    /// # Safety
    /// As for [`Executable::run`].
    unsafe fn run_timed(&self, bindings: Bindings<'_>) -> Result<Vec<Timing>>;
}
