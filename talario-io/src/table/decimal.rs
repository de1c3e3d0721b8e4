//! A fast path for short numbers. On those, the general float parser spends most of its time on mispredicted branches.

use talario_data::decimal_places;

const ONES: u64 = 0x0101_0101_0101_0101;
const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// Integers below this are exact in float64.
const EXACT: f64 = (1u64 << 53) as f64;
/// Longer numbers are left to the general reader, which enforces the limits.
const MAX_LEN: usize = 400;

/// The unsigned number at the start of some text, its length, and its [`decimal_places`]. It is finite, and exact if it
/// is an integer.
#[inline(always)]
pub(super) fn parse(text: &[u8]) -> Option<(f64, usize, u8)> {
    if let Some(parsed) = text.first_chunk().and_then(short) {
        return Some(parsed);
    }
    // This returns only two values. With all three, the compiler passes the fast path's through memory too.
    let (value, len) = general(text)?;
    let places = decimal_places(&text[..len], b'.');
    (places > 0 || value < EXACT).then_some((value, len, places))
}

#[inline(never)]
fn general(text: &[u8]) -> Option<(f64, usize)> {
    let is_unsigned = matches!(text.first(), Some(b'.'..=b'9'));
    let (value, len) = fast_float2::parse_partial::<f64, _>(text).ok().filter(|_| is_unsigned)?;
    (value.is_finite() && len <= MAX_LEN).then_some((value, len))
}

/// Up to 7 digits, and up to 8 after a point. Those and the power of ten are exact, so the division rounds correctly.
#[inline(always)]
fn short(text: &[u8; 24]) -> Option<(f64, usize, u8)> {
    let (whole, point) = digits(text).filter(|&(_, len)| len < 8)?;
    let (value, len, places) = if text[point] == b'.' {
        let (fraction, places) = digits(&text[point + 1..])?;
        let value = (whole * POWERS[places] + fraction) as i64 as f64 / POWERS[places] as i64 as f64;
        (value, point + 1 + places, places)
    } else {
        (whole as i64 as f64, point, 0)
    };
    (!matches!(text[len], b'0'..=b'9' | b'e' | b'E')).then_some((value, len, places as u8))
}

/// The value and the count of the leading digits in the next 8 bytes, if any. They are read as one word (SWAR).
#[inline(always)]
fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let values = u64::from_le_bytes(*text.first_chunk()?) ^ (ONES * u64::from(b'0'));
    // Adding 0x76 sets the top bit of a byte above 9. A carry only reaches the bytes after such a one.
    let len = ((values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80)).trailing_zeros() as usize / 8;
    let mut value = values.checked_shl(64 - 8 * len as u32)?;
    // Neighbours join into numbers of 2, 4 and 8 digits.
    for (scale, bits, mask) in
        [(10, 8, 0x00ff_00ff_00ff_00ff), (100, 16, 0x0000_ffff_0000_ffff), (10_000, 32, 0xffff_ffff)]
    {
        value = value.wrapping_mul(scale).wrapping_add(value >> bits) & mask;
    }
    Some((value, len))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_shortcut_agrees_with_the_parser(text in "[0-9]{0,9}[.]?[0-9]{0,10}[-.,eE/:é ]{0,2}[0-9]{0,2}") {
            let text = format!("{text:24}");
            if let Some((value, len, places)) = text.as_bytes().first_chunk().and_then(super::short) {
                prop_assert_eq!(super::general(text.as_bytes()), Some((value, len)));
                prop_assert_eq!(super::decimal_places(&text.as_bytes()[..len], b'.'), places);
            }
        }
    }
}
