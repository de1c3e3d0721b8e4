use crate::{Dims, Result, Shape, bail, ensure};

/// The most elements that a tensor can have. Shaders index with 32-bit integers.
pub const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Where each element of a view lies in its storage. Strides and the offset count elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The size of each dimension.
    pub shape: Shape,
    /// The step along each dimension; 0 repeats one element.
    pub strides: Dims<usize>,
    /// The position of the first element.
    pub offset: usize,
}

/// Empty shapes are held to the limit too, so that no product of sizes can overflow.
#[inline]
fn check_size(shape: &[usize]) -> Result<()> {
    let size = shape.iter().try_fold(1usize, |size, &dim| size.checked_mul(dim.max(1)));
    if size.is_some_and(|size| size <= MAX_ELEMENTS) { Ok(()) } else { too_large(shape) }
}

#[cold]
fn too_large(shape: &[usize]) -> Result<()> {
    bail!(Shape, "the shape {shape:?} is past the limit of {MAX_ELEMENTS} elements in one tensor")
}

/// The shape that both stretch to under NumPy's rules.
pub fn broadcast_shapes(a: &Shape, b: &Shape) -> Result<Shape> {
    let (mut result, shorter) = if a.len() >= b.len() { (*a, b) } else { (*b, a) };
    for (size, &other) in result.iter_mut().rev().zip(shorter.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            bail!(Shape, "cannot broadcast {a} with {b}; the sizes {size} and {other} differ");
        }
    }
    Ok(result)
}

impl Layout {
    /// A row-major layout.
    #[inline]
    pub fn contiguous(shape: Shape) -> Result<Self> {
        check_size(&shape)?;
        let mut strides = shape;
        let mut step = 1;
        for stride in strides.iter_mut().rev() {
            step *= std::mem::replace(stride, step).max(1);
        }
        Ok(Self { shape, strides, offset: 0 })
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Each dimension's size and stride, outermost first.
    #[inline]
    pub fn dims(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator + Clone {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements lie in row-major order with no gaps.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut step = 1;
        self.shape.contains(&0)
            || self.dims().rev().all(|(size, stride)| {
                let dense = size == 1 || stride == step;
                step *= size;
                dense
            })
    }

    /// Whether several elements are one place in memory, as after a broadcast.
    pub fn repeats_elements(&self) -> bool {
        self.dims().any(|(size, stride)| size > 1 && stride == 0)
    }

    /// One past the last position that the view touches, or 0 if it is empty.
    #[inline]
    pub fn end(&self) -> usize {
        let end =
            self.dims().try_fold(self.offset + 1, |end, (size, stride)| Some(end + size.checked_sub(1)? * stride));
        end.unwrap_or(0)
    }

    /// The position of the element with this row-major index.
    #[inline]
    pub fn position(&self, mut index: usize) -> usize {
        let mut position = self.offset;
        for (size, stride) in self.dims().skip(1).rev() {
            position += index % size * stride;
            index /= size;
        }
        position + index * self.strides.first().unwrap_or(&0)
    }

    /// Takes the dimensions in the given order. One that is left out stays at its first element.
    pub fn pick(&self, dims: impl Iterator<Item = usize> + Clone) -> Self {
        Self {
            shape: dims.clone().map(|dim| self.shape[dim]).collect(),
            strides: dims.map(|dim| self.strides[dim]).collect(),
            offset: self.offset,
        }
    }

    /// Swaps two dimensions.
    #[inline]
    pub fn transpose(mut self, a: usize, b: usize) -> Self {
        self.shape.swap(a, b);
        self.strides.swap(a, b);
        self
    }

    /// Keeps `len` elements of a dimension, `step` apart from `start`.
    pub fn slice(mut self, dim: usize, start: usize, len: usize, step: usize) -> Self {
        if len > 0 {
            self.offset += start * self.strides[dim];
        }
        if len > 1 {
            self.strides[dim] *= step;
        }
        self.shape[dim] = len;
        self
    }

    /// Fixes a dimension at one index and removes it.
    pub fn select(mut self, dim: usize, index: usize) -> Self {
        self.shape.remove(dim);
        self.offset += index * self.strides.remove(dim);
        self
    }

    /// Inserts a dimension of size 1.
    pub fn unsqueeze(mut self, dim: usize) -> Result<Self> {
        let stride = self.dims().nth(dim).map_or(1, |(size, stride)| size * stride);
        self.shape.insert(dim, 1)?;
        self.strides.insert(dim, stride)?;
        Ok(self)
    }

    /// Stretches dimensions of size 1, and adds leading ones, to reach `shape`.
    pub fn broadcast_to(&self, shape: &Shape) -> Result<Self> {
        if self.shape == *shape {
            return Ok(*self);
        }
        let fits = self.rank() <= shape.len()
            && self.shape.iter().rev().zip(shape.iter().rev()).all(|(&from, &to)| from == to || from == 1);
        ensure!(fits, Shape, "cannot broadcast {} to {shape}", self.shape);
        check_size(shape)?;
        let added = std::iter::repeat_n(0, shape.len() - self.rank());
        let kept = self.dims().map(|(size, stride)| if size == 1 { 0 } else { stride });
        Ok(Self { shape: *shape, strides: added.chain(kept).collect(), offset: self.offset })
    }

    /// The same elements under another shape of as many, if strides can express that.
    pub fn reshape(&self, shape: Shape) -> Result<Option<Self>> {
        let mut result = Self { offset: self.offset, ..Self::contiguous(shape)? };
        if self.is_contiguous() {
            return Ok(Some(result));
        }
        // Each run of evenly spaced elements must be split exactly by the new dimensions.
        let mut runs = [*self];
        coalesce(&mut runs);
        let mut runs = runs[0].dims().rev();
        let (mut left, mut step) = (1, 1);
        for (&size, stride) in shape.iter().zip(result.strides.iter_mut()).rev() {
            if left == 1 && size > 1 {
                (left, step) = runs.next().unwrap_or((1, 1));
            }
            if left % size != 0 {
                return Ok(None);
            }
            *stride = step;
            (left, step) = (left / size, step * size);
        }
        Ok(Some(result))
    }
}

/// Merges the dimensions that all these layouts of one shape step through evenly, and drops those of size 1.
/// Row-major order is unchanged, and at least one dimension remains.
pub(crate) fn coalesce(layouts: &mut [Layout]) {
    let shape = layouts[0].shape;
    let mut merged = Shape::default();
    let mut innermost = Dims::<usize>::default();
    for (dim, &size) in shape.iter().enumerate().filter(|(_, size)| **size != 1) {
        match (merged.last_mut(), innermost.last_mut()) {
            (Some(run), Some(last)) if layouts.iter().all(|view| view.strides[*last] == view.strides[dim] * size) => {
                *run *= size;
                *last = dim;
            }
            _ => {
                merged.push(size);
                innermost.push(dim);
            }
        }
    }
    for layout in layouts {
        layout.strides = innermost.iter().map(|&dim| layout.strides[dim]).collect();
        layout.shape = merged;
        if merged.is_empty() {
            layout.shape.push(1);
            layout.strides.push(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn layout(shape: &[usize]) -> Layout {
        Layout::contiguous(Shape::new(shape).unwrap()).unwrap()
    }

    fn positions(layout: &Layout) -> Vec<usize> {
        (0..layout.shape.numel()).map(|index| layout.position(index)).collect()
    }

    fn strided() -> impl Strategy<Value = Layout> {
        prop::collection::vec((1..5usize, 1..3usize), 0..5).prop_flat_map(|dims| {
            Just((0..dims.len()).collect::<Vec<_>>()).prop_shuffle().prop_map(move |order| {
                let base = layout(&dims.iter().map(|(size, step)| size * step).collect::<Vec<_>>());
                let sliced =
                    dims.iter().enumerate().fold(base, |view, (dim, &(size, step))| view.slice(dim, 0, size, step));
                sliced.pick(order.iter().copied())
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn coalescing_keeps_every_position(view in strided()) {
            let mut merged = [view];
            coalesce(&mut merged);
            prop_assert_eq!(positions(&merged[0]), positions(&view));
        }

        #[test]
        fn a_reshaped_view_keeps_every_position(view in strided(), split in 1..5usize) {
            let numel = view.shape.numel();
            let rows = if numel % split == 0 { split } else { 1 };
            if let Some(reshaped) = view.reshape(Shape::new(&[rows, 1, numel / rows]).unwrap()).unwrap() {
                prop_assert_eq!(positions(&reshaped), positions(&view));
            }
            prop_assert!(view.reshape(view.shape).unwrap().is_some());
        }
    }

    #[test]
    fn a_transposed_matrix_splits_but_does_not_flatten() {
        let transposed = layout(&[4, 6]).transpose(0, 1);
        assert_eq!(transposed.reshape(Shape::new(&[2, 3, 4]).unwrap()).unwrap().unwrap().strides, [3, 1, 6]);
        assert_eq!(transposed.reshape(Shape::new(&[24]).unwrap()).unwrap(), None);
    }

    #[test]
    fn sizes_that_overflow_are_refused_even_when_empty() {
        for shape in [[1 << 31, 1, 1], [1 << 40, 1 << 40, 1], [0, 1 << 62, 1 << 62]] {
            let error = Layout::contiguous(Shape::new(&shape).unwrap()).unwrap_err();
            assert!(error.to_string().contains("limit of 2147483647 elements"), "{error}");
        }
    }
}
