//! `Talario\Internal\Progress`: a progress bar on standard error, drawn only if that is a terminal.

use std::cell::RefCell;

use indicatif::{ProgressBar, ProgressStyle};

use crate::method::{Method, Type};
use crate::value::Reply;

thread_local! {
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} [{bar:24}] {pos}/{len} {wide_msg}").expect("a valid template");
    ProgressBar::no_length().with_style(style.progress_chars("=> "))
}

pub fn clear() {
    BAR.take().inspect(ProgressBar::finish_and_clear);
}

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("show", Type::VOID, "Draws or updates the bar.", |call| {
            let text = |position| String::from_utf8_lossy(call.bytes(position).unwrap_or_default()).into_owned();
            let count = |position| call.int(position).unwrap_or(0).max(0) as u64;
            BAR.with_borrow_mut(|bar| {
                let bar = bar.get_or_insert_with(new_bar);
                bar.set_prefix(text(0));
                bar.set_length(count(2));
                bar.set_position(count(1));
                bar.set_message(text(3));
            });
            Ok(Reply::Null)
        })
        .takes("title", Type::STRING)
        .takes("done", Type::INT)
        .takes("total", Type::INT)
        .takes("message", Type::STRING),
        Method::new_static("clear", Type::VOID, "Removes the bar.", |_| {
            clear();
            Ok(Reply::Null)
        }),
    ]
}
