//! The counter-based generator. Element `i` of draw `n` under a seed is a pure function of the three,
//! so it is the same on every device and thread count.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

use crate::math::{Host, Word, threefry};

#[derive(Clone, Copy)]
struct Generator {
    seed: u64,
    draws: u64,
}

thread_local! {
    static GENERATOR: Cell<Option<Generator>> = const { Cell::new(None) };
}

/// Seeds this thread's generator. Until then it has a seed from the operating system.
pub fn manual_seed(seed: u64) {
    GENERATOR.set(Some(Generator { seed, draws: 0 }));
}

fn generator() -> Generator {
    let generator = GENERATOR.get().unwrap_or_else(|| Generator { seed: RandomState::new().hash_one(()), draws: 0 });
    GENERATOR.set(Some(generator));
    generator
}

/// The size of the generator's state: its seed, then how many keys it has given, both little-endian.
pub const RNG_STATE_BYTES: usize = 16;

/// The state of this thread's generator.
pub fn rng_state() -> [u8; RNG_STATE_BYTES] {
    let Generator { seed, draws } = generator();
    bytemuck::cast([seed, draws])
}

/// Puts this thread's generator back to what [`rng_state`] returned.
pub fn set_rng_state(state: [u8; RNG_STATE_BYTES]) {
    let [seed, draws] = bytemuck::cast(state);
    GENERATOR.set(Some(Generator { seed, draws }));
}

/// Whether this thread has seeded or used its generator.
pub fn is_seeded() -> bool {
    GENERATOR.get().is_some()
}

/// Goes back to an unpredictable seed.
pub fn forget_seed() {
    GENERATOR.set(None);
}

/// The key of one random tensor.
#[derive(Clone, Copy)]
pub struct Key(u64);

impl Key {
    /// Advances this thread's generator.
    pub fn draw() -> Self {
        let Generator { seed, draws } = generator();
        GENERATOR.set(Some(Generator { seed, draws: draws.wrapping_add(1) }));
        Self(Self(seed).bits(draws))
    }

    /// A key that does not come from the generator.
    pub fn fixed(key: u64) -> Self {
        Self(key)
    }

    /// 64 random bits, computed on the host.
    #[inline]
    pub fn bits(self, counter: u64) -> u64 {
        let words = |value| halves(value).map(|half| Word::new(Host, half));
        let [low, high] = threefry(words(self.0), words(counter));
        u64::from(low.raw()) | u64::from(high.raw()) << 32
    }

    pub(crate) fn words(self) -> [u32; 2] {
        halves(self.0)
    }
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The known answers published with Random123 for Threefry-2x32 with 20 rounds.
    #[test]
    fn threefry_gives_the_published_answers() {
        assert_eq!(Key(0).bits(0), 0x99ba4efe_6b200159);
        assert_eq!(Key(u64::MAX).bits(u64::MAX), 0xbb002be7_1cb996fc);
        assert_eq!(Key(0x03707344_13198a2e).bits(0x85a308d3_243f6a88), 0x483df7a0_c4923a9c);
    }
}
