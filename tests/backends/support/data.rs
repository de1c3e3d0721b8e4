//! Random test data, made on the host.

use talario::{DType, Device, Result, Tensor};
use talario_core::random::Key;

pub struct Random {
    key: Key,
    draws: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { key: Key::fixed(seed), draws: 0 }
    }

    pub fn bits(&mut self) -> u64 {
        self.draws += 1;
        self.key.bits(self.draws)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.below(1 << 24) as f32 / (1 << 24) as f32)
    }

    /// Any float at all, with the troublesome ones often.
    pub fn wild(&mut self) -> f32 {
        const EDGES: [f32; 12] =
            [0.0, 1.0, 0.5, 2.0, 3.0, 1e-40, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN, 88.7, 65520.0];
        match self.below(3) {
            0 => EDGES[self.below(EDGES.len())] * [1.0, -1.0][self.below(2)],
            1 => f32::from_bits(self.bits() as u32),
            _ => self.between(-10.0, 10.0),
        }
    }

    pub fn floats(&mut self, shape: &[usize]) -> Data {
        self.data(shape, DType::Float32, |random| random.between(-2.0, 2.0))
    }

    pub fn data(&mut self, shape: &[usize], dtype: DType, mut element: impl FnMut(&mut Self) -> f32) -> Data {
        let values = (0..shape.iter().product()).map(|_| element(self)).collect();
        let mut order: Vec<usize> = (0..shape.len()).collect();
        let (offset, step) = if self.below(2) == 0 { (0, 1) } else { (self.below(3), 1 + self.below(2)) };
        if self.below(2) == 0 {
            (1..order.len()).for_each(|last| order.swap(last, self.below(last + 1)));
        }
        Data { shape: shape.to_vec(), dtype, values, order, offset, step }
    }
}

/// A tensor's elements, and a layout to give them.
#[derive(Clone)]
pub struct Data {
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub values: Vec<f32>,
    /// The dimensions as they lie in memory, outermost first.
    order: Vec<usize>,
    offset: usize,
    step: usize,
}

impl Data {
    /// The gaps hold NaN, so a kernel that strays into them shows it.
    pub fn on(&self, device: &Device) -> Result<Tensor> {
        let stored: Vec<usize> = self.order.iter().map(|&dim| self.shape[dim]).collect();
        let mut storage = vec![f32::NAN; self.offset + self.values.len() * self.step];
        for (index, &value) in self.values.iter().enumerate() {
            let at = super::reference::coordinates(index, &self.shape);
            storage[self.offset
                + self.step * self.order.iter().fold(0, |position, &dim| position * self.shape[dim] + at[dim])] = value;
        }
        let storage = Tensor::from_slice(&storage, storage.len(), &super::devices::cpu())?
            .to_dtype(self.dtype)?
            .to_device(device)?;
        let elements = storage.narrow(0, self.offset as i64, (self.values.len() * self.step) as i64)?;
        let inverse: Vec<usize> =
            (0..self.order.len()).map(|dim| self.order.iter().position(|&own| own == dim).unwrap()).collect();
        Ok(elements
            .view([self.values.len(), self.step])?
            .select(1, 0)?
            .view(&stored[..])?
            .permute(&inverse[..])?
            .detach())
    }

    pub fn leaf_on(&self, device: &Device) -> Result<Tensor> {
        self.on(device)?.requires_grad_(true).cloned()
    }
}
