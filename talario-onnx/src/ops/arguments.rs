//! Reading and checking attributes, axes and sizes.

use talario_autograd::Tensor;
use talario_core::{Layout, Result, Shape, ensure, error};

use crate::{Call, ElementType, List, Lowering, Node, Value, single};

/// A float attribute.
pub fn number(node: &Node<'_>, name: &str, default: f32) -> Result<f64> {
    Ok(node.float(name)?.unwrap_or(default).into())
}

/// An integer attribute that is required unless it has a default, and is a size of 1 or more.
pub fn count(node: &Node<'_>, name: &str, default: Option<i64>) -> Result<usize> {
    let count = node.int(name)?.or(default).ok_or_else(|| node.missing(name))?;
    ensure!((1..=i32::MAX.into()).contains(&count), File, "the {name} {count}");
    Ok(count as usize)
}

/// What a string attribute stands for. The first option is the default.
pub fn choice<T: Copy>(node: &Node<'_>, name: &str, options: &[(&str, T)]) -> Result<T> {
    let given = node.string(name)?.unwrap_or(options[0].0);
    let found = options.iter().find(|(text, _)| *text == given);
    found.map(|&(_, meaning)| meaning).ok_or_else(|| error!(File, "the {name} {given}"))
}

/// Checks an attribute that names the precision of an operator's inner steps, which is float32 here.
pub fn expect_float_precision(node: &Node<'_>, name: &str) -> Result<()> {
    let ty = node.int(name)?.map_or(ElementType::FLOAT32, ElementType);
    ensure!(ty.is_float(), DType, "the {name} {ty}");
    Ok(())
}

/// A list of integers that was an attribute, and is an input from some opset on.
pub enum IntsArgument {
    Attribute(Option<List<i64>>),
    Input(usize),
}

impl IntsArgument {
    pub fn new(node: &Node<'_>, name: &str, input: usize, since: i64) -> Result<Self> {
        if node.opset() >= since {
            return Ok(Self::Input(input));
        }
        ensure!(!node.has_input(input), File, "{name} as an input before opset {since}");
        Ok(Self::Attribute(node.ints(name)?.map(List::from_slice)))
    }

    pub fn optional(&self, call: &Call<'_>) -> Result<Option<List<i64>>> {
        match self {
            Self::Attribute(list) => Ok(list.clone()),
            Self::Input(at) => call.optional_ints(*at),
        }
    }

    pub fn required(&self, call: &Call<'_>, name: &str) -> Result<List<i64>> {
        self.optional(call)?.ok_or_else(|| error!(Argument, "it is given no {name}"))
    }
}

/// An input that is one integer.
pub fn integer(call: &Call<'_>, at: usize) -> Result<i64> {
    Ok(call.input(at)?.scalar()?.to_i64())
}

/// [`integer`] of an optional input.
pub fn optional_integer(call: &Call<'_>, at: usize) -> Result<Option<i64>> {
    call.get(at).map(|_| integer(call, at)).transpose()
}

/// One of `rank` axes, counted from the front.
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let rank = rank as i64;
    ensure!((-rank..rank).contains(&axis), Index, "axis {axis} is out of range for {rank} dimensions");
    Ok(axis.rem_euclid(rank) as usize)
}

/// Distinct axes of a tensor, or else all of them.
pub fn resolve_axes(axes: Option<&[i64]>, rank: usize) -> Result<Shape> {
    let Some(axes) = axes else { return Shape::new(&(0..rank).collect::<List<_>>()) };
    let mut resolved = Shape::default();
    for &axis in axes {
        let own = resolve_axis(axis, rank)?;
        ensure!(!resolved.contains(&own), Argument, "axis {axis} is repeated");
        resolved.insert(resolved.len(), own)?;
    }
    Ok(resolved)
}

/// Sizes as a shape that a tensor can have.
pub fn shape_of(sizes: &[i64]) -> Result<Shape> {
    let sizes = talario_core::Dims::new(sizes)?;
    ensure!(sizes.iter().all(|&size| size >= 0), Shape, "the shape {sizes} has a negative size");
    Ok(Layout::contiguous(sizes.iter().map(|&size| size as usize).collect())?.shape)
}

/// The shape of an input that must have `N` dimensions.
pub fn sizes<const N: usize>(call: &Call<'_>, at: usize) -> Result<[usize; N]> {
    let shape = call.shape(at)?;
    (*shape).try_into().map_err(|_| error!(Shape, "input {at} must have {N} dimensions, not the shape {shape}"))
}

/// The type that all inputs from `first` on share.
pub fn shared_type(call: &Call<'_>, first: usize) -> Result<ElementType> {
    let ty = call.ty(first)?;
    for other in (first..call.input_count()).filter_map(|at| call.get(at)) {
        ensure!(other.ty()? == ty, DType, "its inputs must have one type, not {ty} and {}", other.ty()?);
    }
    Ok(ty)
}

/// An input that holds indices.
pub fn indices(call: &Call<'_>, at: usize) -> Result<Tensor> {
    let ty = call.ty(at)?;
    ensure!(matches!(ty, ElementType::INT32 | ElementType::INT64), DType, "indices must be int32 or int64, not {ty}");
    call.tensor(at)
}

/// A result in the type of the first input.
pub fn like_input(call: &Call<'_>, result: Tensor) -> Result<Value> {
    Value::wrapped(result, call.ty(0)?)
}

/// The lowering of a function of one input that is computed in float32.
pub fn in_float(function: impl Fn(&Tensor) -> Result<Tensor> + 'static) -> Result<Lowering> {
    single(move |call| like_input(call, function(&call.float(0)?)?))
}
