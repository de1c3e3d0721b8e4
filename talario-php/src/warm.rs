//! Weights, graphs, tokenizers and trees that outlive a request, within `talario.model_cache`.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use talario::{Device, Result, Tensor};
use talario_core::kernel::BlockFormat;
use talario_io::{Identity, Resident, WeightsFile};
use talario_trees::Ensemble;

const MAX_ENTRIES: usize = 256;

/// What a tokenizer takes, as a multiple of its file.
const TOKENIZER_FACTOR: usize = 16;

#[derive(PartialEq)]
pub struct Weights {
    path: PathBuf,
    identity: Identity,
    device: Device,
    in_place: bool,
    /// What is quantised while the file is read.
    formats: Vec<(String, BlockFormat)>,
    /// Whether products may keep a packed form of it, which takes as much again.
    is_packed: bool,
}

enum Key {
    Weights(Weights),
    /// The contents of the files that a tokenizer or a graph is built from.
    Text(Vec<Vec<u8>>),
    /// The file that carries a tokenizer beside its weights.
    Carrier(Identity),
    /// What tells some trees from all others.
    Trees(String),
}

struct Entry {
    key: Key,
    bytes: usize,
    /// `None` if the entry only records that the file was loaded once.
    value: Option<Rc<dyn Any>>,
}

thread_local! {
    /// The one used longest ago comes first.
    static ENTRIES: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
    static BUDGET: Cell<usize> = const { Cell::new(0) };
}

pub fn set_budget(bytes: usize) {
    BUDGET.set(bytes);
}

/// Evicts the least recently used entry, and says whether there was one.
pub fn drop_oldest() -> bool {
    ENTRIES.with_borrow_mut(|entries| (!entries.is_empty()).then(|| entries.remove(0))).is_some()
}

pub fn clear() {
    ENTRIES.take();
}

/// The outer option is whether there is an entry.
fn find<T: Any>(is_wanted: impl Fn(&Key) -> bool) -> Option<Option<Rc<T>>> {
    ENTRIES.with_borrow_mut(|entries| {
        let at = entries.iter().position(|entry| is_wanted(&entry.key))?;
        entries[at..].rotate_left(1);
        Some(entries.last()?.value.clone().and_then(|value| value.downcast().ok()))
    })
}

fn insert(entry: Entry) {
    let is_outdated = |old: &Key| match old {
        Key::Weights(old) => {
            Identity::at(&old.path) != Some(old.identity)
                || old.device.is_lost()
                || matches!(&entry.key, Key::Weights(new) if new == old)
        }
        Key::Text(_) | Key::Carrier(_) | Key::Trees(_) => false,
    };
    ENTRIES.with_borrow_mut(|entries| entries.retain(|old| !is_outdated(&old.key)));
    ENTRIES.with_borrow_mut(|entries| {
        entries.push(entry);
        while entries.len() > MAX_ENTRIES || entries.iter().map(|entry| entry.bytes).sum::<usize>() > BUDGET.get() {
            entries.remove(0);
        }
    });
}

/// The cached tokenizer for these files, or a new one from `build`.
pub fn tokenizer<T: Any>(parts: &[&[u8]], build: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
    built_from(parts, TOKENIZER_FACTOR, build)
}

/// The same for anything that follows from these bytes, and takes `factor` times as many.
pub fn built_from<T: Any>(parts: &[&[u8]], factor: usize, build: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
    if let Some(kept) = find(|key| matches!(key, Key::Text(known) if known == parts)).flatten() {
        return Ok(kept);
    }
    let bytes = factor * parts.iter().map(|part| part.len()).sum::<usize>();
    build_and_keep(bytes, build, || Some(Key::Text(parts.iter().map(|part| part.to_vec()).collect())))
}

/// The same for a tokenizer of about `bytes`, which is a part of a larger file.
pub fn file_tokenizer<T: Any>(file: Identity, bytes: usize, build: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
    let key = file.is_settled().then_some(Key::Carrier(file));
    find(|key| matches!(key, Key::Carrier(known) if *known == file))
        .flatten()
        .map_or_else(|| build_and_keep(bytes, build, || key), Ok)
}

fn build_and_keep<T: Any>(
    bytes: usize,
    build: impl FnOnce() -> Result<T>,
    key: impl FnOnce() -> Option<Key>,
) -> Result<Rc<T>> {
    talario_core::limits::check(bytes)?;
    let built = Rc::new(build()?);
    if bytes <= BUDGET.get()
        && let Some(key) = key()
    {
        insert(Entry { key, bytes, value: Some(built.clone()) });
    }
    Ok(built)
}

/// The trees that are kept under this name.
pub fn trees(name: &str) -> Option<Rc<Ensemble>> {
    find(|key| matches!(key, Key::Trees(known) if known == name)).flatten()
}

pub fn keep_trees(name: &str, trees: &Rc<Ensemble>) {
    if trees.bytes() <= BUDGET.get() {
        insert(Entry { key: Key::Trees(name.into()), bytes: trees.bytes(), value: Some(trees.clone()) });
    }
}

impl Weights {
    pub fn new(path: &Path, identity: Identity, device: &Device, in_place: bool) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        Some(Self { path, identity, device: device.clone(), in_place, formats: Vec::new(), is_packed: true })
    }

    pub fn never_packed(self) -> Self {
        Self { is_packed: false, ..self }
    }

    pub fn quantized(self, formats: Vec<(String, BlockFormat)>) -> Self {
        Self { is_packed: formats.is_empty(), formats, ..self }
    }

    fn bytes(&self) -> usize {
        (self.identity.bytes() as usize).saturating_mul(1 + usize::from(self.is_packed))
    }

    fn find<T: Any>(&self) -> Option<Option<Rc<T>>> {
        find(|key| matches!(key, Key::Weights(known) if known == self))
    }

    /// What is kept of the file.
    pub fn kept<T: Any>(&self) -> Option<Rc<T>> {
        self.find().flatten()
    }

    /// Room for so many bytes of the file's. There is none on a command-line script's first load, or if the file is too
    /// large or has only just changed.
    pub fn admit(self, bytes: usize) -> Option<Slot> {
        if bytes > BUDGET.get() {
            return None;
        }
        // A script that loads a model once should not pay for sharing it.
        if crate::zend::is_command_line() && self.find::<Resident>().is_none() {
            insert(Entry { key: Key::Weights(self), bytes: 0, value: None });
            return None;
        }
        self.identity.is_settled().then_some(Slot { key: self, bytes })
    }

    /// The tensors, if they are kept.
    pub fn lend(&self) -> Result<Option<Vec<(String, Tensor)>>> {
        self.kept::<Resident>().map(|resident| resident.lend()).transpose()
    }

    /// Loads and caches the tensors, if they are admitted.
    ///
    /// # Safety
    /// As for [`Resident::load`].
    #[expect(unsafe_code)]
    pub unsafe fn keep(self, file: &WeightsFile) -> Result<Option<Vec<(String, Tensor)>>> {
        let bytes = self.bytes();
        let Some(slot) = self.admit(bytes).filter(|slot| slot.key.identity == file.identity()) else { return Ok(None) };
        // SAFETY: the same contract.
        let resident = unsafe { Resident::load(file, &slot.key.device, slot.key.in_place) }?;
        resident.map(|resident| slot.fill(resident).lend()).transpose()
    }
}

/// Room for what is loaded from a file.
pub struct Slot {
    key: Weights,
    bytes: usize,
}

impl Slot {
    pub fn fill<T: Any>(self, value: T) -> Rc<T> {
        let value = Rc::new(value);
        insert(Entry { key: Key::Weights(self.key), bytes: self.bytes, value: Some(value.clone()) });
        value
    }
}
