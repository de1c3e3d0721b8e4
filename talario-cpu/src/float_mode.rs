//! The floating-point mode that kernels run in: round to nearest, with subnormals flushed to zero as on a GPU.
#![allow(unsafe_code)]

/// Whether the mode can be set on this architecture.
pub const SUPPORTED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// Sets the mode on this thread, and restores the earlier one when dropped.
///
/// The compiler assumes the default mode when it folds constants or moves arithmetic, so kernels are reached
/// only through calls that it cannot inline.
pub struct KernelMode(control::Register);

impl KernelMode {
    pub fn enter() -> Self {
        Self::set(FloatMode(control::KERNEL))
    }

    /// Sets another mode in the same way.
    pub fn set(mode: FloatMode) -> Self {
        let earlier = control::read();
        control::write(mode.0);
        Self(earlier)
    }
}

/// The mode that some thread was in.
#[derive(Clone, Copy)]
pub struct FloatMode(control::Register);

impl FloatMode {
    pub fn current() -> Self {
        Self(control::read())
    }
}

impl Drop for KernelMode {
    fn drop(&mut self) {
        control::write(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    pub type Register = u32;

    /// MXCSR: flush to zero, every exception masked, denormals are zero.
    pub const KERNEL: Register = 0x8000 | 0x1f80 | 0x0040;

    pub fn read() -> Register {
        let mut mode = 0;
        // SAFETY: stores four bytes to a local.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode
    }

    pub fn write(mode: Register) {
        // SAFETY: the value is `KERNEL` or came from the register, so no reserved bit is set.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    pub type Register = u64;

    /// FPCR: flush to zero, for inputs and results.
    pub const KERNEL: Register = 1 << 24;

    pub fn read() -> Register {
        let mode;
        // SAFETY: reads a register that user code may read.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    pub fn write(mode: Register) {
        // SAFETY: the value is `KERNEL` or came from the register, so no reserved bit is set.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Register = u8;
    pub const KERNEL: Register = 0;

    pub fn read() -> Register {
        KERNEL
    }

    pub fn write(_: Register) {}
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    #[test]
    fn subnormals_flush_only_inside_the_mode() {
        let halve = black_box::<fn(f32) -> u32>(|x| (x * 0.5).to_bits());
        let mode = super::KernelMode::enter();
        assert_eq!(halve(f32::MIN_POSITIVE), 0);
        drop(mode);
        assert_eq!(halve(f32::MIN_POSITIVE), 0x0040_0000);
    }
}
