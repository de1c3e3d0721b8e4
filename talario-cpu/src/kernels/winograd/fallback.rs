//! Results that are not finite, by the definition of a convolution.

use talario_core::kernel::Correlation;
use talario_core::plan::View;

use crate::kernels::Context;

/// What a result that is not finite is computed again from.
pub(super) struct Fallback {
    pub rule: Correlation,
    pub images: View,
    /// The filters, or the output's gradient.
    pub factors: View,
}

impl Fallback {
    /// # Safety
    /// The context's bindings are valid for the step, and the stack and the channel are within the result.
    #[inline(always)]
    pub unsafe fn correlated(&self, context: &Context<'_>, [stack, channel]: [usize; 2], pixel: [isize; 2]) -> f32 {
        let (shape, strides, mut sum) = (self.images.layout.shape, self.factors.layout.strides, 0.0f32);
        let [top, left] = [0, 1].map(|axis| pixel[axis] - self.rule.padding[axis]);
        for from in 0..shape[1] {
            let plane =
                context.start::<f32>(&self.images).wrapping_add((stack * shape[1] + from) * shape[2] * shape[3]);
            let taps = context.start::<f32>(&self.factors).wrapping_add(from * strides[0] + channel * strides[1]);
            for tap in 0..9 {
                let (y, x) = ((top + tap / 3) as usize, (left + tap % 3) as usize);
                // SAFETY: the images are contiguous, the pixel is within its plane, and a filter has nine taps.
                sum = unsafe {
                    let pixel = if y < shape[2] && x < shape[3] { *plane.add(y * shape[3] + x) } else { 0.0 };
                    pixel.mul_add(*taps.offset(if self.rule.is_flipped { 8 - tap } else { tap }), sum)
                };
            }
            if sum.is_nan() {
                break;
            }
        }
        sum
    }

    /// The gradient of one filter's nine taps.
    ///
    /// # Safety
    /// The context's bindings are valid for the step, and both channels are within the result.
    #[inline(always)]
    pub unsafe fn filter_gradient(&self, context: &Context<'_>, [to, from]: [usize; 2]) -> [f32; 9] {
        let (shape, gradient, mut sums) = (self.images.layout.shape, &self.factors.layout, [0.0f32; 9]);
        let ([top, left], width) = (self.rule.padding.map(|padding| -padding), gradient.shape[3]);
        for line in 0..gradient.shape[2] * shape[0] {
            let (row, image) = (line / shape[0], line % shape[0]);
            let plane =
                context.start::<f32>(&self.images).wrapping_add((image * shape[1] + from) * shape[2] * shape[3]);
            let first = image * gradient.strides[0] + to * gradient.strides[1] + row * width;
            for column in 0..width {
                for (tap, sum) in sums.iter_mut().enumerate() {
                    let (y, x) =
                        ((row + tap / 3).wrapping_add_signed(top), (column + tap % 3).wrapping_add_signed(left));
                    // SAFETY: the planes of both operands are contiguous, and each pixel is within its own.
                    *sum = unsafe {
                        let pixel = if y < shape[2] && x < shape[3] { *plane.add(y * shape[3] + x) } else { 0.0 };
                        pixel.mul_add(*context.start::<f32>(&self.factors).add(first + column), *sum)
                    };
                }
            }
            if sums.iter().all(|sum| sum.is_nan()) {
                break;
            }
        }
        sums
    }
}
