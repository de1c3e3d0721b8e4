//! Reading the models that XGBoost and LightGBM save.

mod lightgbm;
mod xgboost;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use talario_core::limits::Limits;
use talario_core::{Error, ErrorKind, Result, bail, ensure, error};
use talario_data::{Cell, ColumnType, MAX_COLUMNS};

use crate::{Encoding, Ensemble, Feature, Input};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// For some columns, their categories in the order of the codes that the model was trained on.
type Categories<'a> = [(&'a str, &'a [Cell<'a>])];

impl Ensemble {
    /// Reads the JSON of XGBoost's `save_model`, or the text of LightGBM's.
    ///
    /// `categories` are for columns whose file does not name them, in the order of their codes. Columns without names
    /// are called by their positions.
    pub fn load(path: impl AsRef<Path>, categories: &Categories<'_>) -> Result<Self> {
        let path = path.as_ref();
        read(path).and_then(|bytes| parse(bytes, categories)).map_err(|cause| {
            let kind = Some(cause.kind()).filter(|kind| matches!(kind, ErrorKind::Memory | ErrorKind::Device));
            Error::new(kind.unwrap_or(ErrorKind::File), format!("cannot read {}: {cause}", path.display()))
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause| error!(File, "{cause}");
    let metadata = path.metadata().map_err(unreadable)?;
    // Opening a pipe could block for good.
    ensure!(metadata.is_file(), File, "it is not a regular file");
    ensure!(metadata.len() <= MAX_FILE_BYTES, File, "it is larger than the limit of {MAX_FILE_BYTES} bytes");
    let mut bytes = Limits::current().with_capacity(metadata.len() as usize)?;
    File::open(path).and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

fn parse(bytes: Vec<u8>, categories: &Categories<'_>) -> Result<Ensemble> {
    const WANTED: &str = "it must be XGBoost's save_model('model.json') or LightGBM's save_model('model.txt')";
    // A number in a list takes two bytes in the file at least, and eight in memory at most.
    Limits::current().check(4 * bytes.len())?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    let text = || str::from_utf8(bytes).map_err(|_| error!(File, "it is not UTF-8 text"));
    match bytes {
        [] => bail!(File, "it is empty"),
        [b'{', b'L' | b'i' | b'U', ..] => bail!(File, "it is UBJSON; save it under a name that ends in .json"),
        [b'{', ..] => xgboost::parse(text()?, categories),
        [b't', b'r', b'e', b'e', b'\r' | b'\n' | b' ', ..] => lightgbm::parse(text()?, categories),
        [b'[', ..] | [b'b', b'o', b'o', b's', b't', b'e', b'r', b'[', ..] => bail!(File, "it is a dump; {WANTED}"),
        [0x80, ..] => bail!(File, "it is a pickle; {WANTED}"),
        [0x1f, 0x8b, ..] | [b'P', b'K', ..] => bail!(File, "it is compressed; decompress it first"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!(File, "it is UTF-16, and must be UTF-8 as it was saved"),
        _ => bail!(File, "it is in an unknown format; {WANTED}"),
    }
}

/// A model's columns. Column `i` is read by feature `i`.
struct Header {
    inputs: Vec<Input>,
    features: Vec<Feature>,
}

impl Header {
    /// Columns of numbers, with these names if there are any.
    fn new(count: usize, names: &[&str]) -> Result<Self> {
        ensure!((1..=MAX_COLUMNS).contains(&count), File, "it has {count} features, and may have 1 to {MAX_COLUMNS}");
        ensure!(names.is_empty() || names.len() == count, File, "it has {} names for {count} features", names.len());
        let mut sorted = names.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            bail!(File, "two features are named '{}'", pair[0]);
        }
        let name = |at: usize| names.get(at).map_or_else(|| at.to_string(), |&name| name.into());
        Ok(Self {
            inputs: (0..count).map(|at| Input { name: name(at), kind: ColumnType::Float, width: 1 }).collect(),
            features: (0..count).map(|position| Feature { position, encoding: Encoding::Number }).collect(),
        })
    }

    /// The caller's categories, each with the position of its column. `spell` gives a name as the file would have it.
    fn given<'a>(
        &self,
        categories: &Categories<'a>,
        spell: fn(&str) -> String,
    ) -> Result<Vec<(usize, &'a [Cell<'a>])>> {
        let place = |&(name, cells): &(&str, _)| {
            let spelled = spell(name);
            let at = self.inputs.iter().position(|input| input.name == spelled);
            Ok((at.ok_or_else(|| error!(File, "there are categories for '{name}', and it has no such column"))?, cells))
        };
        Limits::current().try_collect(categories.iter().map(place))
    }

    /// Has a column read as these categories.
    fn set_categories(&mut self, at: usize, cells: &[Cell<'_>]) -> Result<()> {
        let input = &mut self.inputs[at];
        let texts: Option<Vec<_>> =
            cells.iter().map(|cell| if let Cell::Text(text) = *cell { Some(text.to_owned()) } else { None }).collect();
        let numbers: Option<Vec<_>> = cells.iter().map(|cell| cell.number()).collect();
        (input.kind, self.features[at].encoding) = match (texts, numbers) {
            (Some(texts), _) => (ColumnType::Text, Encoding::names(texts)?),
            (_, Some(numbers)) => (ColumnType::Float, Encoding::levels(&numbers)),
            _ => bail!(File, "the categories of '{}' must be all text or all numbers", input.name),
        };
        Ok(())
    }
}

/// An item of a list that the file should have made long enough.
fn item<T: Copy>(list: &[T], at: usize, name: &str) -> Result<T> {
    list.get(at).copied().ok_or_else(|| error!(File, "{name} has {} entries, and lacks number {at}", list.len()))
}

fn number<T: std::str::FromStr>(text: &str, name: &str) -> Result<T> {
    text.trim().parse().map_err(|_| error!(File, "{name} has '{}', which is not a valid number", excerpt(text)))
}

fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(60)]
}

fn in_tree(number: usize) -> impl Fn(Error) -> Error {
    move |cause| Error::new(cause.kind(), format!("in tree {number}, {cause}"))
}
