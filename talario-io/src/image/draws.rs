//! The random numbers of one image.

use std::f64::consts::TAU;

use talario_core::random::Key;

/// The least and the greatest value of a parameter.
pub(super) type Range = [f64; 2];

/// A sequence that depends only on its key.
pub(super) struct Draws {
    key: Key,
    count: u64,
}

impl Draws {
    pub fn new(key: Key) -> Self {
        Self { key, count: 0 }
    }

    fn bits(&mut self) -> u64 {
        self.count += 1;
        self.key.bits(self.count)
    }

    /// From 0, and below 1.
    fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    pub fn uniform(&mut self, [least, most]: Range) -> f64 {
        least + (most - least) * self.unit()
    }

    /// From 0 to `most`, both included.
    pub fn up_to(&mut self, most: u32) -> u32 {
        ((u128::from(self.bits()) * (u128::from(most) + 1)) >> 64) as u32
    }

    /// By Box and Muller's transform.
    pub fn normal(&mut self) -> f32 {
        ((-2.0 * (1.0 - self.unit()).ln()).sqrt() * (TAU * self.unit()).cos()) as f32
    }

    /// The sides of a rectangle that has a share `scale` of the area, and whose first side is `ratio` times its second.
    pub fn sides(&mut self, [height, width]: super::Size, scale: Range, ratio: Range) -> [u32; 2] {
        let area = f64::from(height) * f64::from(width) * self.uniform(scale);
        let ratio = self.uniform(ratio.map(f64::ln)).exp();
        [area * ratio, area / ratio].map(|square| square.sqrt().round_ties_even() as u32)
    }
}
