//! A process's share of its host's cores.
#![allow(unsafe_code)]

use talario_core::{Result, set_cores};

use crate::launcher::Launch;
use crate::peers::{Peers, copying};

/// Where a process may run.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Place {
    host: [u8; 256],
    /// A bit for each CPU, as in `cpu_set_t`.
    cpus: [u64; 16],
}

impl Place {
    fn here() -> Self {
        let mut place = Self { host: [0; 256], cpus: [u64::MAX; 16] };
        // SAFETY: it writes no more than the size that it is given.
        unsafe { libc::gethostname(place.host.as_mut_ptr().cast(), place.host.len()) };
        #[cfg(target_os = "linux")]
        // SAFETY: as above.
        unsafe {
            libc::sched_getaffinity(0, size_of_val(&place.cpus), place.cpus.as_mut_ptr().cast())
        };
        place
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.host == other.host && self.cpus.iter().zip(other.cpus).any(|(own, other)| own & other != 0)
    }
}

/// Divides the cores that this process may use by the number of processes that may use them too.
pub(crate) fn take_share(peers: &Peers, launch: &Launch) -> Result<()> {
    if launch.is_bound_by_default {
        leave_single_core();
    }
    let here = Place::here();
    let all = peers.gather_equal(size_of::<Place>(), copying(bytemuck::bytes_of(&here)))?;
    let places = all.bytes().chunks_exact(size_of::<Place>()).map(bytemuck::pod_read_unaligned);
    let sharers = places.filter(|place| here.overlaps(place)).count();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    set_cores((cores / sharers).max(1));
    Ok(())
}

/// `mpirun` takes a process to have one thread. Two processes would then be slower than one without it.
#[cfg(target_os = "linux")]
fn leave_single_core() {
    let siblings = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/topology/thread_siblings").unwrap_or_default();
    let per_core: u32 = siblings.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    if Place::here().cpus.into_iter().map(u64::count_ones).sum::<u32>() <= per_core.max(1) {
        let all = [u64::MAX; 16];
        // SAFETY: it reads the size that it is given. The kernel leaves out the CPUs that the cgroup forbids.
        unsafe { libc::sched_setaffinity(0, size_of_val(&all), all.as_ptr().cast()) };
    }
}

#[cfg(not(target_os = "linux"))]
fn leave_single_core() {}
