//! The parameters that PyTorch takes as one of a few strings.

use talario_core::Result;

use crate::registry::{Argument, Types, Value, mismatch};

macro_rules! choices {
    ($($(#[$doc:meta])* $choice:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $choice {
            $($(#[$variant_doc])* $variant,)+
        }

        impl<'a> Argument<'a> for $choice {
            const TYPES: Types = Types::TEXT;

            fn from_value(value: Value<'a>, parameter: &str) -> Result<Self> {
                match value {
                    $(Value::Text($text) => Ok(Self::$variant),)+
                    _ => Err(mismatch(value, parameter, &one_of(&[$($text),+]))),
                }
            }
        }
    )+};
}

fn one_of(texts: &[&str]) -> String {
    format!("'{}' or '{}'", texts[..texts.len() - 1].join("', '"), texts[texts.len() - 1])
}

choices! {
    /// What a loss does with its values for each element.
    Reduction {
        /// Averages them.
        Mean = "mean",
        /// Adds them up.
        Sum = "sum",
        /// Returns them all.
        None = "none",
    }

    /// The same for `kl_div`.
    KlReduction {
        /// Averages them, which is not the mean divergence.
        Mean = "mean",
        /// Adds them up.
        Sum = "sum",
        /// Returns them all.
        None = "none",
        /// Adds them up, and divides by the size of the first dimension.
        BatchMean = "batchmean",
    }

    /// How GELU is computed.
    Approximate {
        /// With the error function.
        None = "none",
        /// With tanh, as GPT-2 does.
        Tanh = "tanh",
    }

    /// Which way a quotient is rounded.
    Rounding {
        /// Towards zero.
        Trunc = "trunc",
        /// Down.
        Floor = "floor",
    }

    /// How a scatter combines a value with the element that it goes to.
    Combine {
        /// By adding.
        Add = "add",
        /// By multiplying.
        Multiply = "multiply",
    }

    /// How `scatter_reduce` combines the values for one place.
    ScatterReduction {
        /// By adding.
        Sum = "sum",
        /// By multiplying.
        Prod = "prod",
        /// By averaging. The mean of integers is rounded down.
        Mean = "mean",
        /// By taking the largest.
        Amax = "amax",
        /// By taking the smallest.
        Amin = "amin",
    }

    /// What a quantile is that falls between two elements.
    QuantileMethod {
        /// As far between them as its rank is.
        Linear = "linear",
        /// The lower.
        Lower = "lower",
        /// The higher.
        Higher = "higher",
        /// The nearer, or the one of even rank.
        Nearest = "nearest",
        /// Their mean.
        Midpoint = "midpoint",
    }

    /// How `cdist` finds Euclidean distances.
    ComputeMode {
        /// By a matrix product if either side has more than 25 rows.
        ProductIfLarge = "use_mm_for_euclid_dist_if_necessary",
        /// By a matrix product.
        Product = "use_mm_for_euclid_dist",
        /// From the differences, which is slower and more accurate.
        Differences = "donot_use_mm_for_euclid_dist",
    }

    /// How the vectors of a bag of embeddings become one.
    BagMode {
        /// By adding.
        Sum = "sum",
        /// By averaging.
        Mean = "mean",
        /// By taking the largest of each feature.
        Max = "max",
    }

    /// How `grid_sample` interpolates.
    GridMode {
        /// Linearly, along each axis.
        Bilinear = "bilinear",
        /// From the nearest element.
        Nearest = "nearest",
        /// By cubic convolution.
        Bicubic = "bicubic",
    }

    /// What `grid_sample` finds outside its input.
    GridPadding {
        /// Zeros.
        Zeros = "zeros",
        /// The element at the edge.
        Border = "border",
        /// The mirror image.
        Reflection = "reflection",
    }

    /// What a margin is filled with.
    PadMode {
        /// One value.
        Constant = "constant",
        /// The mirror image, about the element at the edge.
        Reflect = "reflect",
        /// The element at the edge.
        Replicate = "replicate",
        /// The elements at the other edge.
        Circular = "circular",
    }

    /// How an image is resampled.
    Interpolation {
        /// From the pixel that holds each new pixel's corner.
        Nearest = "nearest",
        /// From the pixel that holds its centre.
        NearestExact = "nearest-exact",
        /// Linearly, along one axis.
        Linear = "linear",
        /// Linearly, along two.
        Bilinear = "bilinear",
        /// Linearly, along three.
        Trilinear = "trilinear",
        /// By cubic convolution, along two.
        Bicubic = "bicubic",
        /// As the mean of the pixels that it covers.
        Area = "area",
    }
}
