//! Compensated summation.

/// A sum that also keeps its rounding errors, which about doubles its precision.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CompensatedSum {
    rounded: f64,
    errors: f64,
}

impl From<f64> for CompensatedSum {
    #[inline]
    fn from(term: f64) -> Self {
        // Adding -0 changes no number, so the compiler leaves that addition out of a merge.
        Self { rounded: term, errors: -0.0 }
    }
}

impl CompensatedSum {
    /// Knuth's two-sum.
    #[inline]
    pub(crate) fn plus(self, term: f64) -> Self {
        let rounded = self.rounded + term;
        let added = rounded - self.rounded;
        Self { rounded, errors: self.errors + ((self.rounded - (rounded - added)) + (term - added)) }
    }

    /// The sum of both, with the rounding errors of both.
    #[inline]
    pub(crate) fn merge(self, other: Self) -> Self {
        let sum = self.plus(other.rounded);
        Self { errors: sum.errors + other.errors, ..sum }
    }

    pub(crate) fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.errors } else { self.rounded }
    }
}
