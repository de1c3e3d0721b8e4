//! ONNX's trees as an ensemble of `talario-trees`.

use std::collections::BTreeMap;

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Result, ensure};
use talario_data::{ColumnType, MAX_COLUMNS};
use talario_trees::{Encoding, Ensemble, Feature, Input, Link, Node, Parts, Samples, Split, Test, Tree};

/// What sends a sample to a branch's first child.
#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    AtMost,
    Below,
    AtLeast,
    Above,
    /// It is one of the branch's numbers.
    Member,
    NotEqual,
}

/// A node of a tree.
pub enum Step {
    Branch {
        feature: i64,
        comparison: Comparison,
        numbers: Vec<f64>,
        missing_is_true: bool,
        children: [usize; 2],
    },
    /// What it adds to some of the outputs.
    Leaf(Vec<(i64, f64)>),
}

/// Trees, and how their input is prepared.
pub struct Forest {
    ensemble: Ensemble,
    /// The features that the trees need a sample to have.
    width: usize,
    /// For each feature that is tested for equality, the numbers that it is compared with, in order. It has a further
    /// column, with its number's position there counted from 1, or 0 for any other number.
    levels: BTreeMap<usize, Vec<f32>>,
}

impl Forest {
    /// Each tree is a list of nodes that starts with its root. Every leaf is multiplied by `scale`.
    pub fn new(trees: &[Vec<Step>], base: Vec<f64>, scale: f64) -> Result<Self> {
        let (limits, mut width, mut levels) = (Limits::current(), 1, BTreeMap::<_, Vec<f32>>::new());
        for step in trees.iter().flatten() {
            let Step::Branch { feature, comparison, numbers, .. } = step else { continue };
            ensure!((0..MAX_COLUMNS as i64).contains(feature), File, "the feature {feature}");
            width = width.max(*feature as usize + 1);
            if matches!(comparison, Comparison::Member | Comparison::NotEqual) {
                levels.entry(*feature as usize).or_default().extend(as_levels(numbers));
            }
        }
        for own in levels.values_mut() {
            limits.sort_by(own, f32::total_cmp)?;
            own.dedup();
        }
        let coded: Vec<_> = levels.iter().map(|(&feature, own)| (feature, &own[..])).collect();
        let tree = |steps: &Vec<Step>| tree(steps, base.len(), scale, width, &coded);
        let (trees, columns) = (limits.try_collect(trees.iter().map(tree))?, width + levels.len());
        let input = |at: usize| Input { name: at.to_string(), kind: ColumnType::Float, width: 1 };
        let ensemble = Ensemble::new(Parts {
            inputs: limits.collect((0..columns).map(input))?,
            features: limits.collect((0..columns).map(|position| Feature { position, encoding: Encoding::Number }))?,
            trees,
            base,
            link: Link::Identity,
            is_classifier: false,
            sums_in_f32: false,
            gains: limits.filled(0.0, columns)?,
        })?;
        Ok(Self { ensemble, width, levels })
    }

    /// A row of sums for each row of a float32 matrix.
    pub fn sums(&self, rows: &Tensor) -> Result<Tensor> {
        let (limits, device, width) = (Limits::current(), rows.device(), self.width);
        ensure!(rows.size(1)? >= width, Shape, "the trees read {width} features, and there are {}", rows.size(1)?);
        let mut columns = vec![rows.detach().narrow(1, 0, width as i64)?];
        for (&feature, levels) in &self.levels {
            let code = |number: f32| if number.is_nan() { number } else { code(levels, number) as f32 };
            let codes = limits.collect(rows.select(1, feature as i64)?.to_vec()?.into_iter().map(code))?;
            columns.push(Tensor::from_slice(&codes, [codes.len(), 1], &device)?);
        }
        let matrix = if let [only] = &columns[..] { only.clone() } else { Tensor::cat_with(&columns, 1)? };
        let sums = self.ensemble.margins(Samples::matrix(&matrix.array())?)?;
        let sums = limits.collect(sums.into_iter().map(|sum| sum as f32))?;
        Tensor::from_slice(&sums, [rows.size(0)?, self.ensemble.outputs()], &device)
    }
}

/// Those of some numbers that a float32 can equal.
fn as_levels(numbers: &[f64]) -> impl Iterator<Item = f32> {
    numbers.iter().filter(|&&number| f64::from(number as f32) == number).map(|&number| number as f32 + 0.0)
}

fn code(levels: &[f32], number: f32) -> u32 {
    levels.binary_search_by(|level| level.total_cmp(&(number + 0.0))).map_or(0, |at| at as u32 + 1)
}

fn tree(steps: &[Step], outputs: usize, scale: f64, width: usize, coded: &[(usize, &[f32])]) -> Result<Tree> {
    let (mut first, mut end) = (usize::MAX, 0);
    for (output, _) in steps.iter().flat_map(|step| if let Step::Leaf(terms) = step { &terms[..] } else { &[] }) {
        ensure!((0..outputs as i64).contains(output), File, "a leaf for output {output} of {outputs}");
        (first, end) = (first.min(*output as usize), end.max(*output as usize + 1));
    }
    let own = if end == 0 { 0..1 } else { first..end };
    Tree::new(steps.len(), own.clone(), &mut |at| match &steps[at] {
        Step::Leaf(terms) => {
            let mut values = vec![0.0; own.len()];
            terms.iter().for_each(|&(output, value)| values[output as usize - own.start] += value * scale);
            Ok((Node::Leaf(values), 0.0))
        }
        Step::Branch { feature, comparison, numbers, missing_is_true, children } => {
            use Comparison::{Above, AtLeast, AtMost, Below, Member, NotEqual};
            let mut feature = *feature as usize;
            let test = match (comparison, numbers.first().copied().unwrap_or(f64::NAN)) {
                (AtMost | Above, threshold) => Test::AtMost(threshold),
                (Below | AtLeast, f64::NEG_INFINITY) => Test::Among(Vec::new()),
                (Below | AtLeast, threshold) => Test::AtMost(threshold.next_down()),
                (Member | NotEqual, _) => {
                    let column = coded.partition_point(|&(own, _)| own < feature);
                    feature = width + column;
                    Test::Among(as_levels(numbers).map(|level| code(coded[column].1, level)).collect())
                }
            };
            // NaN differs from every number.
            let missing_is_true = *missing_is_true || *comparison == NotEqual;
            let (missing_left, children) = match comparison {
                AtMost | Below | Member => (missing_is_true, *children),
                Above | AtLeast | NotEqual => (!missing_is_true, [children[1], children[0]]),
            };
            Ok((Node::Split(Split { feature, test, missing_left, children }), 0.0))
        }
    })
}
