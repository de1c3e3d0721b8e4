//! The Jinja templates that lay a conversation out as a prompt.

use minijinja::{Environment, Error, ErrorKind};
use talario_core::{Result, error};

/// A template comes with a model, and must not run for good. A turn takes some hundreds of these.
const FUEL: u64 = 20_000_000;

/// Renders a template as transformers does. `variables` is a JSON object, with `messages` and the special tokens.
pub fn render_chat(template: &str, variables: &str) -> Result<String> {
    let variables: serde_json::Value = serde_json::from_str(variables).map_err(|cause| error!(Argument, "{cause}"))?;
    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_fuel(Some(FUEL));
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    jinja.add_function("strftime_now", |format: String| {
        jiff::fmt::strtime::format(format, jiff::Timestamp::now())
            .map_err(|cause| Error::new(ErrorKind::InvalidOperation, cause.to_string()))
    });
    // These tags only mark the assistant's turns for training.
    let tags = [("generation", "if true"), ("endgeneration", "endif")];
    let openings = tags
        .iter()
        .flat_map(|(tag, plain)| ["{% ", "{%- "].map(|open| (format!("{open}{tag} "), format!("{open}{plain} "))));
    let template = openings.fold(template.to_owned(), |text, (tag, plain)| text.replace(&tag, &plain));
    jinja.render_str(&template, variables).map_err(|cause| error!(Argument, "the chat template failed: {cause}"))
}
