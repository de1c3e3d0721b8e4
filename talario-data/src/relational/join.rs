//! Joining two tables on equal keys.

use std::ops::Range;
use std::str::FromStr;

use talario_core::{Error, MAX_ELEMENTS, Result, ensure, error};

use super::groups::Groups;
use super::workers::{Workers, pieces};
use super::{NONE, keys, named};
use crate::convert::common_type;
use crate::{Column, Conventions, DataFrame};

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinKind {
    /// Each pair of rows that match.
    #[default]
    Inner,
    /// Also the left rows that match none.
    Left,
    /// Also the right rows that match none. The order is that of the right table.
    Right,
    /// Also the rows of both that match none, the right ones last.
    Full,
    /// The left rows that match some, once each and with no more columns.
    Semi,
    /// The left rows that match none, with no more columns.
    Anti,
}

impl FromStr for JoinKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use JoinKind::{Anti, Full, Inner, Left, Right, Semi};
        let kinds =
            [("inner", Inner), ("left", Left), ("right", Right), ("full", Full), ("semi", Semi), ("anti", Anti)];
        named("how", name, &kinds)
    }
}

/// How to join two tables.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Join<'a> {
    /// The columns of the key, each by its name in the left table and in the right.
    pub on: &'a [(&'a str, &'a str)],
    /// Which rows to keep.
    pub how: JoinKind,
    /// What is added to the name of a right column, if the left table has that name too.
    pub suffix: &'a str,
    /// The most threads to use, or 0 for one for each core.
    pub threads: usize,
    /// The memory that is free. A result that needs more is refused before any of it is made.
    pub free_bytes: usize,
}

impl<'a> Join<'a> {
    /// With the suffix `_right`, on all cores.
    pub fn new(on: &'a [(&'a str, &'a str)], how: JoinKind) -> Self {
        Self { on, how, suffix: "_right", threads: 0, free_bytes: usize::MAX }
    }
}

impl DataFrame {
    /// This table's columns, and then the other's but for its key. Rows keep their order, and so do a row's matches.
    ///
    /// A missing cell matches nothing. Text matches in any Unicode form, and an integer matches an equal float.
    pub fn join(&self, right: &Self, join: &Join<'_>) -> Result<Self> {
        let (how, workers) = (join.how, Workers::new(join.threads));
        let is_filter = matches!(how, JoinKind::Semi | JoinKind::Anti);
        let added = if is_filter { Self::default() } else { self.added_columns(right, join)? };
        let mut keys = self.keys(right, join)?;
        // Each row of the outer table seeks its matches in the inner one.
        let (outer, inner) = if how == JoinKind::Right { (&added, self) } else { (self, &added) };
        if how != JoinKind::Right {
            keys.iter_mut().for_each(|(_, left, right)| std::mem::swap(left, right));
        }
        let matches = Matches::new(&keys, how, workers)?;
        matches.check_room(outer, inner, join.free_bytes, workers)?;
        let (outer_rows, inner_rows, unmatched) = matches.into_rows(workers)?;
        let from_outer =
            |column: &Column| outer_rows.as_ref().map_or(Ok(column.clone()), |rows| workers.gather(column, rows));
        let from_inner = |column: &Column| workers.gather(column, &inner_rows);

        let left = self.columns().map(|(name, column)| {
            let key = keys.iter().find(|(own, ..)| *own == name);
            let column = match (how, key) {
                (JoinKind::Right, Some((.., outer))) => from_outer(outer)?,
                (JoinKind::Right, None) => from_inner(column)?,
                (JoinKind::Full, Some((_, inner, outer))) if unmatched > 0 => {
                    let matched = inner_rows.len() - unmatched;
                    let parts =
                        [&from_outer(outer)?.slice(0..matched), &workers.gather(inner, &inner_rows[matched..])?];
                    Column::concat(name, &parts)?
                }
                _ => from_outer(column)?,
            };
            Ok((name, column))
        });
        let right = added.columns().map(|(name, column)| {
            Ok((name, if how == JoinKind::Right { from_outer(column)? } else { from_inner(column)? }))
        });
        Self::new(left.chain(right).collect::<Result<Vec<_>>>()?)
    }

    /// The right table's columns that are not in the key, under the names that they get.
    fn added_columns(&self, right: &Self, join: &Join<'_>) -> Result<Self> {
        let others = right.drop(&Vec::from_iter(join.on.iter().map(|&(_, name)| name)))?;
        let is_taken = |name: &str| self.has_column(name);
        let rename = |(name, column): (&str, &Column)| {
            let new = if is_taken(name) { format!("{name}{}", join.suffix) } else { name.to_owned() };
            let is_free = new == name && !is_taken(name) || !is_taken(&new) && !others.has_column(&new);
            ensure!(is_free, Argument, "both tables have '{name}', and '{new}' is taken too; pass another suffix");
            Ok((new, column.clone()))
        };
        Self::new(others.columns().map(rename).collect::<Result<Vec<_>>>()?)
    }

    /// The left name of each column of the key, and its left and right cells in one type.
    fn keys<'a>(&self, right: &Self, join: &Join<'a>) -> Result<Vec<(&'a str, Column, Column)>> {
        let key = |&(name, right_name): &(&'a str, &str)| {
            let (left, right) = (self.column(name)?, right.column(right_name)?);
            let (kind, none) = (common_type(name, &[left, right])?, Conventions::default());
            Ok((name, left.cast(name, kind, &none)?, right.cast(right_name, kind, &none)?))
        };
        join.on.iter().map(key).collect()
    }
}

/// What the rows of the outer table match, before any row of the result is made.
struct Matches {
    how: JoinKind,
    /// For each outer row, its group of inner rows, or [`NONE`].
    found: Vec<u32>,
    /// The inner rows by group, and where each group starts. `None` if each row is its own group.
    members: Option<(Vec<u32>, Vec<u32>)>,
    /// The inner rows that a full join adds at the end.
    unmatched: Vec<u32>,
    /// How many rows each piece of the outer table gives.
    counts: Vec<u64>,
    /// Whether each outer row gives exactly one, so that its columns are shared and not copied.
    is_one_each: bool,
}

impl Matches {
    /// Each key has its name, its inner column and its outer one.
    fn new(keys: &[(&str, Column, Column)], how: JoinKind, workers: Workers) -> Result<Self> {
        let (groups, found) = keys::find(keys, workers)?;
        let rows = 0..groups.of_row.len() as u32;
        let has_repeats = groups.count() < rows.len() && !matches!(how, JoinKind::Semi | JoinKind::Anti);
        let members = has_repeats.then(|| groups.arrange(rows.map(|row| (row, row)), workers)).transpose()?;
        let unmatched = if how == JoinKind::Full { unmatched_rows(&groups, &found, workers)? } else { Vec::new() };
        let mut matches = Self { how, found, members, unmatched, counts: Vec::new(), is_one_each: false };
        let count = |rows: Range<usize>| {
            let counts = matches.found[rows].iter().map(|group| matches.partners(group).len());
            counts.fold((0, true), |(sum, is_one_each), count| (sum + count as u64, is_one_each & (count == 1)))
        };
        let counts = workers.map(matches.found.len(), count)?;
        matches.is_one_each = counts.iter().all(|&(_, is_one_each)| is_one_each) && matches.unmatched.is_empty();
        matches.counts = counts.into_iter().map(|(count, _)| count).collect();
        Ok(matches)
    }

    /// The inner rows that an outer row is paired with, given its group.
    #[inline]
    fn partners<'a>(&'a self, group: &'a u32) -> &'a [u32] {
        match &self.members {
            Some((rows, starts)) if *group != NONE => {
                &rows[starts[*group as usize] as usize..starts[*group as usize + 1] as usize]
            }
            _ => {
                let is_kept = match self.how {
                    JoinKind::Inner | JoinKind::Semi => *group != NONE,
                    JoinKind::Anti => *group == NONE,
                    _ => true,
                };
                &std::slice::from_ref(group)[..usize::from(is_kept)]
            }
        }
    }

    fn rows(&self) -> u64 {
        self.counts.iter().sum::<u64>() + self.unmatched.len() as u64
    }

    fn check_room(&self, outer: &DataFrame, inner: &DataFrame, free: usize, workers: Workers) -> Result<()> {
        let copied = if self.is_one_each { 0 } else { 2 * size_of::<u32>() + bytes_per_row(outer) };
        let (rows, advice) = (self.rows(), "a key that repeats in both tables gives a row for each pair");
        let bytes = rows.saturating_mul((copied + bytes_per_row(inner)) as u64);
        ensure!(rows <= MAX_ELEMENTS as u64, Memory, "its {rows} rows are past the limit of {MAX_ELEMENTS}; {advice}");
        ensure!(bytes <= free as u64, Memory, "its {rows} rows need {bytes} bytes, and {free} are free; {advice}");
        workers.limits.check(0)?;
        workers.limits.check(bytes as usize).map_err(|cause| error!(Memory, "it would have {rows} rows: {cause}"))
    }

    /// The outer row and the inner row of each row of the result, and how many at the end have no outer one. The outer
    /// rows are `None` if they are all of that table's, in order.
    fn into_rows(self, workers: Workers) -> Result<(Option<Vec<u32>>, Vec<u32>, usize)> {
        if self.is_one_each && self.members.is_none() {
            return Ok((None, self.found, 0));
        }
        let len = self.rows() as usize;
        let (mut outer, mut inner) = (workers.zeros(len)?, workers.zeros(len)?);
        let (mut outer_rest, mut inner_rest) = (&mut outer[..], &mut inner[..]);
        let parts = pieces(self.found.len()).zip(&self.counts).filter_map(|(rows, &count)| {
            Some((rows, outer_rest.split_off_mut(..count as usize)?, inner_rest.split_off_mut(..count as usize)?))
        });
        workers.each(parts, |(rows, outer, inner)| {
            let mut pairs = outer.iter_mut().zip(inner);
            for row in rows {
                workers.limits.check(0)?;
                for (&partner, (outer, inner)) in self.partners(&self.found[row]).iter().zip(&mut pairs) {
                    (*outer, *inner) = (row as u32, partner);
                }
            }
            Ok(())
        })?;
        outer_rest.fill(NONE);
        inner_rest.copy_from_slice(&self.unmatched);
        Ok(((!self.is_one_each).then_some(outer), inner, self.unmatched.len()))
    }
}

fn unmatched_rows(groups: &Groups, found: &[u32], workers: Workers) -> Result<Vec<u32>> {
    let mut is_found: Vec<bool> = workers.zeros(groups.count())?;
    for group in workers.limits.iter(found.iter().filter(|&&group| group != NONE)) {
        is_found[*group? as usize] = true;
    }
    let rows = (0..).zip(&groups.of_row).filter(|&(_, &group)| !is_found[group as usize]);
    workers.limits.collect(rows.map(|(row, _)| row))
}

/// What a copy of a row takes. A sparse cell counts as an empty one, and text shares its dictionary.
fn bytes_per_row(frame: &DataFrame) -> usize {
    frame.columns().map(|(_, column)| column.kind().bytes()).sum()
}
