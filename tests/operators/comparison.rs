//! Comparing values. Shapes, types, integers and strings must always be equal.

use talario::{Device, Result, Shape};
use talario_onnx::{ElementType, Value};

/// How far a float may be from the one that is expected.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// That of ONNX's own runner: 1e-3 of the element, or 2^-6 in bfloat16, and an absolute part.
    OfEach {
        absolute: f32,
    },
    /// 1e-4 of the tensor's largest element, or two steps of a 16-bit float there.
    OfLargest,
    SameBits,
}

/// A value on the host.
#[derive(Debug, PartialEq)]
pub enum Snapshot {
    Floats(ElementType, Shape, Vec<f32>),
    Ints(ElementType, Shape, Vec<i64>),
    Strings(Shape, Vec<String>),
    Sequence(Vec<Snapshot>),
    Absent,
}

impl Snapshot {
    pub fn of(value: &Value, device: &Device) -> Result<Self> {
        Ok(match value {
            Value::Absent => Self::Absent,
            Value::Sequence(items) => {
                Self::Sequence(items.iter().map(|item| Self::of(item, device)).collect::<Result<_>>()?)
            }
            Value::Maps(maps) => Self::of(&maps.1.clone().into(), device)?,
            Value::Strings(shape, strings) => Self::Strings(*shape, strings.to_vec()),
            _ if value.ty()?.is_float() => Self::Floats(value.ty()?, value.shape()?, value.tensor(device)?.to_vec()?),
            _ => Self::Ints(value.ty()?, value.shape()?, value.tensor(device)?.to_vec()?),
        })
    }

    /// The first difference between two lists.
    pub fn difference(got: &[Self], expected: &[Self], tolerance: Tolerance) -> Option<String> {
        if got.len() != expected.len() {
            return Some(format!("there are {} values, not {}", got.len(), expected.len()));
        }
        let differs = |(at, (got, expected)): (usize, (&Self, &Self))| {
            let difference = match (got, expected) {
                (Self::Sequence(got), Self::Sequence(expected)) => Self::difference(got, expected, tolerance)?,
                (Self::Floats(ty, shape, got), Self::Floats(wanted, sizes, expected))
                    if (ty, shape) == (wanted, sizes) =>
                {
                    let allowed = tolerance.allowance(*ty, expected);
                    let is_close = |(&a, &b): (&f32, &f32)| {
                        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan() || (a - b).abs() < allowed(b)
                    };
                    let at = got.iter().zip(expected).position(|pair| !is_close(pair))?;
                    format!("element {at} of {shape} is {:e}, not {:e}", got[at], expected[at])
                }
                _ if got == expected => return None,
                _ => format!("{:.200} is not {:.200}", format!("{got:?}"), format!("{expected:?}")),
            };
            Some(format!("in value {at}, {difference}"))
        };
        got.iter().zip(expected).enumerate().find_map(differs)
    }
}

impl Tolerance {
    /// What the error of an element must stay below.
    fn allowance(self, ty: ElementType, expected: &[f32]) -> impl Fn(f32) -> f32 {
        let largest = expected.iter().filter(|number| number.is_finite()).fold(0.1, |most, own| own.abs().max(most));
        let (of_each, of_largest) = match ty {
            ElementType::BFLOAT16 => (1.0 / 64.0, 1.0 / 64.0),
            ElementType::FLOAT16 => (1e-3, 1.0 / 512.0),
            _ => (1e-3, 1e-4),
        };
        move |element| match self {
            Self::OfEach { absolute } => absolute + of_each * element.abs(),
            Self::OfLargest => of_largest * largest,
            Self::SameBits => 0.0,
        }
    }
}
