use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use crate::{Result, ensure};

/// The most dimensions that a tensor can have.
pub const MAX_RANK: usize = 8;

/// One value per dimension, held inline. It reads as a slice.
#[derive(Clone, Copy, Default)]
pub struct Dims<T> {
    len: usize,
    items: [T; MAX_RANK],
}

/// The size of each dimension.
pub type Shape = Dims<usize>;

#[doc(hidden)]
impl<T: Copy + Default> Dims<T> {
    pub fn new(items: &[T]) -> Result<Self> {
        check_rank(items.len())?;
        Ok(items.iter().copied().collect())
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        self.items[self.len] = item;
        self.len += 1;
    }

    pub fn insert(&mut self, at: usize, item: T) -> Result<()> {
        check_rank(self.len + 1)?;
        self.push(item);
        self[at..].rotate_right(1);
        Ok(())
    }

    pub fn remove(&mut self, at: usize) -> T {
        self[at..].rotate_left(1);
        self.len -= 1;
        self.items[self.len]
    }
}

fn check_rank(rank: usize) -> Result<()> {
    ensure!(rank <= MAX_RANK, Shape, "{rank} dimensions are more than the limit of {MAX_RANK}");
    Ok(())
}

impl Shape {
    /// The number of elements.
    #[inline]
    pub fn numel(&self) -> usize {
        self.iter().product()
    }
}

impl<T: Copy + Default> FromIterator<T> for Dims<T> {
    /// Panics past [`MAX_RANK`] items.
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut dims = Self::default();
        items.into_iter().for_each(|item| dims.push(item));
        dims
    }
}

impl<T> Deref for Dims<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T> DerefMut for Dims<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

impl<T: PartialEq> PartialEq for Dims<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // Slice equality calls memcmp, which costs more than it saves on a handful of items.
        self.len == other.len && self.iter().zip(other.iter()).all(|(a, b)| a == b)
    }
}

impl<T: Eq> Eq for Dims<T> {}

impl<T: PartialEq, const N: usize> PartialEq<[T; N]> for Dims<T> {
    #[inline]
    fn eq(&self, other: &[T; N]) -> bool {
        **self == *other
    }
}

impl<T: Hash> Hash for Dims<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len.hash(state);
        self.iter().for_each(|item| item.hash(state));
    }
}

impl<T: fmt::Debug> fmt::Debug for Dims<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

impl<T: fmt::Debug> fmt::Display for Dims<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
