//! Grouping, joining, and windows over the past of a series. No result depends on the number of threads.

mod aggregate;
mod groups;
mod join;
mod keys;
mod window;
mod workers;

pub use aggregate::Aggregate;
pub use join::{Join, JoinKind};
pub use window::{Series, Ties};

/// In place of a row or a group: there is none.
const NONE: u32 = u32::MAX;

/// The choice of this name.
fn named<T: Copy>(subject: &str, name: &str, choices: &[(&str, T)]) -> talario_core::Result<T> {
    choices.iter().find(|(own, _)| *own == name).map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|&(name, _)| name));
        talario_core::error!(Argument, "{subject} must be one of {}, not '{name}'", names.join(", "))
    })
}
