//! The `#[ops]` attribute, for use inside `talario-autograd`. `docs/adding-an-op.md` shows it at work.
//!
//! ```
//! # let cpu = talario_core::Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
//! // One definition of `sum` gives both of these, and PHP's method.
//! let x = talario_autograd::Tensor::ones([2, 3], &cpu)?;
//! assert_eq!(x.sum()?.item::<f32>()?, 6.0);
//! assert_eq!(x.sum_with(1, true, None)?.shape(), [2, 1]);
//! # Ok::<(), talario_core::Error>(())
//! ```

mod definition;
mod expand;

use proc_macro::TokenStream;
use syn::{ItemImpl, parse_macro_input};

/// Turns each function of an `impl` block that is marked `#[op(..)]` into public Rust functions and an entry in
/// the module's `<TYPE>_OPS` table, which the PHP binding and the property tests are driven by.
///
/// A parameter marked `#[default(literal)]` is optional. An op that has any becomes two Rust functions: `name`
/// without them, and `name_with` with all.
///
/// | in `#[op(..)]` | meaning |
/// |---|---|
/// | `samples("..", ..)` | argument lists for the property tests; required |
/// | `not_differentiable` | the result never has a gradient |
/// | `in_place` | also define `name_`, which writes the result to `self` |
/// | `functional` | also define it on `Functional`, with `self` as `input` |
/// | `variadic` | in PHP, the last parameter's tensors may be given one by one |
/// | `php_only = "name"` | it has no Rust function: for an op whose arguments decide the type of its result |
/// | `rust_only` | it is not in the table: for the typed functions that such an op picks from |
#[proc_macro_attribute]
pub fn ops(_: TokenStream, item: TokenStream) -> TokenStream {
    expand::block(parse_macro_input!(item as ItemImpl)).unwrap_or_else(syn::Error::into_compile_error).into()
}
