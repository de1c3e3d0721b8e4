//! GGUF's block formats a weight at a time, and the order of a quantised product as `docs/numerics.md` gives it.

use talario::BlockFormat::{self, *};

/// It is `scale * number + minimum`.
pub struct Weight {
    pub number: i32,
    pub scale: f32,
    pub minimum: Option<f32>,
}

fn half(bytes: &[u8]) -> f32 {
    let bits = u16::from_le_bytes([bytes[0], bytes[1]]);
    let (exponent, mantissa) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
    let magnitude = if exponent == 0 { mantissa } else { mantissa + 1024.0 } * 2f32.powi(exponent.max(1) - 25);
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Where the float16s of a block are.
pub fn halves(format: BlockFormat) -> &'static [usize] {
    match format {
        Q4_0 | Q5_0 | Q8_0 => &[0],
        Q6K => &[208],
        _ => &[0, 2],
    }
}

pub fn weight(format: BlockFormat, row: &[u8], index: usize) -> Weight {
    let (block, at) = (&row[index / format.block_len() * format.block_bytes()..], index % format.block_len());
    let bits = |byte: usize, shift: usize, count: usize| i32::from(block[byte] >> shift) & ((1 << count) - 1);
    let nibble = |start: usize| bits(start + at % 16, at / 16 * 4, 4);
    let fifth = |start: usize| 16 * bits(start + at / 8, at % 8, 1);
    let (group, lane, scale, second) = (at / 32, at % 32, half(block), half(&block[2..]));
    let (number, scale, minimum) = match format {
        Q4_0 => (nibble(2) - 8, scale, None),
        Q4_1 => (nibble(4), scale, Some(second)),
        Q5_0 => (nibble(6) + fifth(2) - 16, scale, None),
        Q5_1 => (nibble(8) + fifth(4), scale, Some(second)),
        Q8_0 => ((block[2 + at] as i8).into(), scale, None),
        Q4K | Q5K => {
            let factor = |which: usize| match group {
                0..4 => bits(4 + 4 * which + group, 0, 6),
                _ => bits(8 + group, 4 * which, 4) + 16 * bits(4 * which + group, 6, 2),
            };
            let (start, high) = if format == Q5K { (48, 16 * bits(16 + lane, group, 1)) } else { (16, 0) };
            let number = bits(start + group / 2 * 32 + lane, group % 2 * 4, 4) + high;
            (number, scale * factor(0) as f32, Some(-second * factor(1) as f32))
        }
        Q6K => {
            let low = bits(at / 128 * 64 + at % 64, at % 128 / 64 * 4, 4);
            let number = low + 16 * bits(128 + at / 128 * 32 + lane, group % 4 * 2, 2) - 32;
            (number * i32::from(block[192 + at / 16] as i8), half(&block[208..]), None)
        }
        _ => unimplemented!("{format}"),
    };
    Weight { number, scale, minimum }
}

impl Weight {
    pub fn value(&self) -> f32 {
        self.scale * self.number as f32 + self.minimum.unwrap_or(0.0)
    }
}

/// One output, without its bias.
pub fn product(input: &[f32], weights: &[Weight]) -> f32 {
    input.chunks(32).zip(weights.chunks(32)).fold(0.0, |sum, (input, weights)| {
        let step = input.iter().fold(0f32, |peak, x| peak.max(x.abs())) * (1.0 / 127.0);
        let integer = |&x: &f32| (f64::from(x) * f64::from(1.0 / step)).round_ties_even() as i32;
        let dot = input.iter().map(integer).zip(weights).map(|(x, weight)| x * weight.number).sum::<i32>() as f32;
        let term = match weights[0].minimum {
            Some(minimum) => dot.mul_add(weights[0].scale, minimum * input.iter().map(integer).sum::<i32>() as f32),
            None => dot * weights[0].scale,
        };
        term.mul_add(step, sum)
    })
}
