//! Loading the tensors of a file, whatever its format: by copying them, by mapping them, or to be kept by a server.

mod conversion;
mod file;
mod regions;
mod resident;

pub(crate) use conversion::Conversion;
pub use file::WeightsFile;
pub(crate) use file::{Entry, blame, unreadable};
pub use regions::Region;
pub use resident::Resident;
