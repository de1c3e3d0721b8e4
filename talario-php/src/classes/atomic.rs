//! The atomic write, for `Talario\Internal\Persistence\Disk`.

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;

use talario_core::error;
use talario_io::Replacement;

use super::files::path;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply, reply};
use crate::zend::Call;

/// Empty once it is committed.
type Pending = RefCell<Option<Replacement>>;

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static(
            "beginFile",
            Type::ARRAY,
            "A handle, and the temporary file to write. Freeing the handle removes that file.",
            begin,
        )
        .takes("path", Type::STRING)
        .returning("array{\\Talario\\Internal\\Handle, string}"),
        Method::new_static("commitFile", Type::VOID, "Syncs the temporary file, and renames it into place.", |call| {
            let file = call.held::<Pending>(0)?.take();
            reply(file.map_or(Ok(()), Replacement::commit).map_err(|cause| error!(File, "{cause}")))
        })
        .takes("file", Type::HANDLE),
    ]
}

fn begin(call: &Call<'_>) -> Outcome {
    let file = Replacement::begin(&path(call, "write")?).map_err(|cause| error!(File, "{cause}"))?;
    let draft = Reply::Bytes(file.draft_path().as_os_str().as_bytes().into());
    Ok(Reply::List(vec![Reply::handle(Pending::new(Some(file))), draft]))
}
