//! Outputs that are not finite, by the definition of a convolution.

use talario_core::kernel::Correlation;
use talario_core::plan::View;

use crate::kernels::Context;

/// What an output that is not finite is computed again from.
pub(super) struct Fallback {
    pub rule: Correlation,
    pub images: View,
    pub filters: View,
}

impl Fallback {
    /// # Safety
    /// The context's bindings are valid for the step, and the stack and the channel are within the result.
    #[inline(always)]
    pub unsafe fn correlated(&self, context: &Context<'_>, [stack, channel]: [usize; 2], pixel: [isize; 2]) -> f32 {
        let (shape, strides, mut sum) = (self.images.layout.shape, self.filters.layout.strides, 0.0f32);
        let [top, left] = [0, 1].map(|axis| pixel[axis] - self.rule.padding[axis]);
        for from in 0..shape[1] {
            let plane =
                context.start::<f32>(&self.images).wrapping_add((stack * shape[1] + from) * shape[2] * shape[3]);
            let taps = context.start::<f32>(&self.filters).wrapping_add(from * strides[0] + channel * strides[1]);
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
}
