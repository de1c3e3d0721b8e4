//! Numbering the distinct keys of rows, and finding other rows' keys among them.
//!
//! Every key becomes an integer. Where those lie close together they index an array, and otherwise a hash table. A key
//! of several columns is numbered one column at a time, as the pair of its number so far and the next column's.

use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::Zeroable;
use hashbrown::DefaultHashBuilder;
use talario_core::{Result, bail};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::NONE;
use super::groups::Groups;
use super::workers::Workers;
use crate::features::Ranks;
use crate::{Column, Dictionary, Texts, Values};

const MISSING: i64 = Values::MISSING;

/// Keys are made and looked up this many at a time, so that the cache misses of a block overlap.
pub(super) const BLOCK: usize = 256;

/// An array is used if it has at most this many entries for each row.
const ENTRIES_PER_ROW: u64 = 4;

/// The groups of rows with equal cells in some columns, where a missing cell is a value like any other.
pub(super) fn group(columns: &[(&str, &Column)], rows: usize, workers: Workers) -> Result<Groups> {
    let mut groups = None;
    for &(name, column) in columns {
        let own = number(&Keys::of(name, &composed(column, workers)?)?, workers)?.0;
        groups = Some(match groups {
            None => own,
            Some(before) => pairs(&before, &own, workers)?,
        });
    }
    groups.map_or_else(|| Ok(Groups { of_row: workers.zeros(rows)?, firsts: vec![0; rows.min(1)] }), Ok)
}

/// The groups of rows that are together in both groupings.
pub(super) fn pairs(first: &Groups, second: &Groups, workers: Workers) -> Result<Groups> {
    Ok(number(&Keys::Pairs(&first.of_row, &second.of_row, [first.count(), second.count()]), workers)?.0)
}

/// The groups of one table, and for each row of another the group with its key, or [`NONE`]. A missing cell matches
/// nothing. Each entry has a name, and a column of one type from each table.
pub(super) fn find(columns: &[(&str, Column, Column)], workers: Workers) -> Result<(Groups, Vec<u32>)> {
    let mut so_far: Option<(Groups, Vec<u32>)> = None;
    for (name, known, sought) in columns {
        let (known, sought) = (composed(known, workers)?, composed(sought, workers)?);
        let (groups, index) = number(&Keys::of(name, &known)?, workers)?;
        let found = match (known.stored().0, sought.stored()) {
            (Values::Text(known), (Values::Text(sought), rows)) => {
                let codes = workers.fill(sought.dictionary.iter().len(), |codes, piece| {
                    for (to, code) in piece.iter_mut().zip(codes) {
                        *to = known.dictionary.find(sought.dictionary.get(code as u32)).unwrap_or(Texts::MISSING);
                    }
                })?;
                let of_code = index.find(&Keys::Codes(&codes, known.dictionary.iter().len()), workers)?;
                workers.pick(&of_code, &sought.codes[rows], NONE)?
            }
            _ => index.find(&Keys::of(name, &sought)?, workers)?,
        };
        so_far = Some(match so_far {
            None => (groups, found),
            Some((before, found_before)) => {
                let counts = [before.count(), groups.count()];
                let (groups, index) = number(&Keys::Pairs(&before.of_row, &groups.of_row, counts), workers)?;
                (groups, index.find(&Keys::Pairs(&found_before, &found, counts), workers)?)
            }
        });
    }
    so_far.map_or_else(|| bail!(Argument, "at least one column must be the key"), Ok)
}

/// The column with one code for all Unicode forms of a text, and a dictionary that is no longer than itself.
fn composed(column: &Column, workers: Workers) -> Result<Column> {
    let Values::Text(Texts { dictionary, .. }) = column.stored().0 else { return Ok(column.clone()) };
    let is_composed =
        |codes: Range<usize>| codes.map(|code| dictionary.get(code as u32)).all(|text| text.is_ascii() || is_nfc(text));
    let len = dictionary.iter().len();
    if len <= column.count() && !workers.map(len, is_composed)?.contains(&false) {
        return Ok(column.clone());
    }
    let Some((ranks, texts)) = Ranks::by_first_use(column)? else { return Ok(column.clone()) };
    let mut dictionary = Dictionary::default();
    let codes = texts.iter().map(|text| dictionary.try_intern(&String::from_iter(text.nfc()), workers.limits));
    let codes = workers.pick(&workers.limits.try_collect(codes)?, &ranks.of_row, Texts::MISSING)?;
    Ok(Values::Text(Texts { codes, dictionary: dictionary.into() }).into())
}

enum Keys<'a> {
    Integers(&'a [i64]),
    Floats(&'a [f64]),
    Bools(&'a [Option<bool>]),
    /// With the number of codes that there may be.
    Codes(&'a [u32], usize),
    Pairs(&'a [u32], &'a [u32], [usize; 2]),
}

impl<'a> Keys<'a> {
    fn of(name: &str, column: &'a Column) -> Result<Self> {
        Ok(match column.stored() {
            (Values::Int(values) | Values::Date(values), rows) => Self::Integers(&values[rows]),
            (Values::Float(values), rows) => Self::Floats(&values[rows]),
            (Values::Bool(values), rows) => Self::Bools(&values[rows]),
            (Values::Text(texts), rows) => Self::Codes(&texts.codes[rows], texts.dictionary.iter().len()),
            (Values::Sparse(_), _) => bail!(DType, "column '{name}' is sparse, so it cannot be a key"),
        })
    }

    fn count(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Bools(values) => values.len(),
            Self::Codes(codes, _) | Self::Pairs(codes, ..) => codes.len(),
        }
    }

    /// Bounds on the keys that are not missing.
    fn bounds(&self, workers: Workers) -> Result<(i64, i64)> {
        Ok(match *self {
            Self::Integers(values) => {
                let widen = |(least, most): (i64, i64), (low, high)| (least.min(low), most.max(high));
                // Less 1, a missing key wraps around to the greatest.
                let own = |rows: Range<usize>| {
                    values[rows].iter().map(|&key| (key.wrapping_sub(1), key)).fold((i64::MAX, MISSING), widen)
                };
                let (below, most) = workers.map(values.len(), own)?.into_iter().fold((i64::MAX, MISSING), widen);
                if most == MISSING { (0, 0) } else { (below + 1, most) }
            }
            Self::Floats(_) => (i64::MIN, i64::MAX),
            Self::Bools(_) => (0, 1),
            Self::Codes(_, count) => (0, count as i64),
            Self::Pairs(.., [first, second]) => (0, first as i64 * second as i64),
        })
    }

    /// The keys of up to [`BLOCK`] rows, from `start` on, as many as `buffer` holds.
    fn read<'b>(&'b self, start: usize, buffer: &'b mut [i64]) -> &'b [i64] {
        fn write(buffer: &mut [i64], keys: impl Iterator<Item = i64>) -> &[i64] {
            buffer.iter_mut().zip(keys).for_each(|(to, key)| *to = key);
            buffer
        }
        match *self {
            Self::Integers(values) => &values[start..][..buffer.len()],
            Self::Floats(values) => {
                // Adding 0 turns -0, whose bits are those of a missing key, into 0.
                let key = |&value: &f64| if value.is_nan() { MISSING } else { (value + 0.0).to_bits() as i64 };
                write(buffer, values[start..].iter().map(key))
            }
            Self::Bools(values) => write(buffer, values[start..].iter().map(|value| value.map_or(MISSING, i64::from))),
            Self::Codes(codes, _) => {
                write(buffer, codes[start..].iter().map(|&code| if code == NONE { MISSING } else { code.into() }))
            }
            Self::Pairs(first, second, [_, count]) => {
                let key = |(&a, &b): (&u32, &u32)| {
                    if a == NONE || b == NONE { MISSING } else { i64::from(a) * count as i64 + i64::from(b) }
                };
                write(buffer, first[start..].iter().zip(&second[start..]).map(key))
            }
        }
    }
}

/// Numbers the keys in the order in which they first appear.
fn number(keys: &Keys<'_>, workers: Workers) -> Result<(Groups, Index)> {
    let ((least, most), rows) = (keys.bounds(workers)?, keys.count());
    let mut index = match most.abs_diff(least) {
        span if span <= ENTRIES_PER_ROW * rows as u64 => {
            Index::Array { least, entries: workers.zeros(span as usize + 2)? }
        }
        _ => Index::Hashed(HashTable::default()),
    };
    let (mut of_row, mut firsts, mut buffer) = (workers.zeros(rows)?, Vec::new(), [0; BLOCK]);
    for (start, groups) in (0..).step_by(BLOCK).zip(of_row.chunks_mut(BLOCK)) {
        workers.limits.reserve(&mut firsts, groups.len())?;
        if let Index::Hashed(table) = &mut index {
            table.reserve(firsts.len() + groups.len(), workers)?;
        }
        let mut assign = |at: usize, entry: &mut u32| {
            if *entry == 0 {
                firsts.push((start + at) as u32);
                *entry = firsts.len() as u32;
            }
            *entry - 1
        };
        let block = keys.read(start, &mut buffer[..groups.len()]);
        let each = groups.iter_mut().zip(block).enumerate();
        match &mut index {
            Index::Array { least, entries } => {
                let last = entries.len() - 1;
                each.for_each(|(at, (group, &key))| *group = assign(at, &mut entries[offset(key, *least, last)]));
            }
            Index::Hashed(table) => {
                let homes = table.homes(block);
                for (at, (group, &key)) in each {
                    let place = table.place(key, homes[at]);
                    let slot = &mut table.slots[place];
                    (slot.key, *group) = (key, assign(at, &mut slot.entry));
                }
            }
        }
    }
    Ok((Groups { of_row, firsts }, index))
}

/// The entry of each key: its group plus 1, or 0 if it has none.
enum Index {
    /// The last entry is that of the missing key.
    Array {
        least: i64,
        entries: Vec<u32>,
    },
    Hashed(HashTable),
}

/// A key's place in an array. A missing key, and any other that is out of its range, gets the `last`.
#[inline]
fn offset(key: i64, least: i64, last: usize) -> usize {
    (key.wrapping_sub(least) as u64).min(last as u64) as usize
}

impl Index {
    /// The group of each key, or [`NONE`].
    fn find(&self, keys: &Keys<'_>, workers: Workers) -> Result<Vec<u32>> {
        workers.fill(keys.count(), |rows, piece: &mut [u32]| {
            let mut buffer = [0; BLOCK];
            for (start, groups) in rows.step_by(BLOCK).zip(piece.chunks_mut(BLOCK)) {
                let block = keys.read(start, &mut buffer[..groups.len()]);
                match self {
                    Self::Array { least, entries } => {
                        let present = &entries[..entries.len() - 1];
                        for (group, &key) in groups.iter_mut().zip(block) {
                            *group = present.get(offset(key, *least, present.len())).unwrap_or(&0).wrapping_sub(1);
                        }
                    }
                    Self::Hashed(table) => {
                        for ((group, &key), home) in groups.iter_mut().zip(block).zip(table.homes(block)) {
                            let entry = if key == MISSING { 0 } else { table.slots[table.place(key, home)].entry };
                            *group = entry.wrapping_sub(1);
                        }
                    }
                }
            }
        })
    }
}

#[derive(Clone, Copy, Zeroable)]
struct Slot {
    key: i64,
    entry: u32,
}

/// Linear probing, at most half full. A key is beside its entry, so a lookup is one cache miss, and hashbrown's is two.
struct HashTable {
    slots: Vec<Slot>,
    hasher: DefaultHashBuilder,
}

impl Default for HashTable {
    fn default() -> Self {
        Self { slots: vec![Slot::zeroed()], hasher: DefaultHashBuilder::default() }
    }
}

impl HashTable {
    /// Makes room for this many keys in all.
    fn reserve(&mut self, keys: usize, workers: Workers) -> Result<()> {
        if 2 * keys > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, workers.zeros((2 * keys).next_power_of_two())?);
            for slot in workers.limits.iter(old.into_iter().filter(|slot| slot.entry != 0)) {
                let slot = slot?;
                let place = self.place(slot.key, self.home(slot.key));
                self.slots[place] = slot;
            }
        }
        Ok(())
    }

    #[inline]
    fn home(&self, key: i64) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    /// Where the search for each key starts. Those slots are read here, with no branch between them, to fetch them.
    fn homes(&self, keys: &[i64]) -> [usize; BLOCK] {
        let (mut homes, mut fetched) = ([0; BLOCK], 0);
        for (home, &key) in homes.iter_mut().zip(keys) {
            *home = self.home(key);
            fetched ^= self.slots[*home].entry;
        }
        std::hint::black_box(fetched);
        homes
    }

    /// The slot that has this key, or else the empty one that it would take.
    #[inline]
    fn place(&self, key: i64, mut place: usize) -> usize {
        while self.slots[place].key != key && self.slots[place].entry != 0 {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }
}
