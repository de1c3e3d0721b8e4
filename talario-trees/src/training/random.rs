//! Random draws that depend only on a seed and a stream, and not on which thread makes them.

use talario_core::random::Key;

pub(crate) struct Random {
    key: Key,
    draws: u64,
}

impl Random {
    pub fn new(seed: u64, stream: usize) -> Self {
        Self { key: Key::fixed(Key::fixed(seed).bits(stream as u64)), draws: 0 }
    }

    fn bits(&mut self) -> u64 {
        self.draws += 1;
        self.key.bits(self.draws)
    }

    pub fn below(&mut self, end: usize) -> usize {
        ((u128::from(self.bits()) * end as u128) >> 64) as usize
    }

    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Draws one of the items from `at` on, and moves it there: a step of a Fisher-Yates shuffle.
    pub fn draw<T: Copy>(&mut self, items: &mut [T], at: usize) -> T {
        items.swap(at, at + self.below(items.len() - at));
        items[at]
    }
}
