//! The operators that an ONNX model can have.

use std::collections::{BTreeMap, BTreeSet};

use talario_onnx::{CONTROL_OPERATORS, ops};

pub fn table() -> String {
    let mut domains = BTreeMap::<_, BTreeSet<_>>::new();
    for (domain, name) in ops::names().chain(CONTROL_OPERATORS.iter().map(|&name| ("", name))) {
        domains.entry(if domain.is_empty() { "ai.onnx" } else { domain }).or_default().insert(format!("`{name}`"));
    }
    let rows = domains
        .into_iter()
        .map(|(domain, names)| format!("| `{domain}` | {} | {} |\n", names.len(), Vec::from_iter(names).join(", ")));
    format!("| domain | count | operators |\n|---|---|---|\n{}", rows.collect::<String>())
}
