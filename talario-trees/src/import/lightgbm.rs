//! LightGBM's text: a header and then the trees, each as lines of `key=value`.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;

use serde_json::Value;
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure, error};
use talario_data::Cell;

use super::{Categories, Header, excerpt, in_tree, item, number};
use crate::ensemble::MAX_OUTPUTS;
use crate::{Encoding, Ensemble, Feature, Link, Node, Parts, Split, Test, Tree};

/// The flags of `decision_type`. Its next two bits say what counts as missing.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;

/// The lines of the header or of a tree, by key.
#[derive(Default)]
struct Section<'a>(HashMap<&'a str, &'a str>);

impl<'a> Section<'a> {
    fn text(&self, key: &str) -> Result<&'a str> {
        self.0.get(key).copied().ok_or_else(|| error!(File, "{key} is missing"))
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        number(self.text(key)?, key)
    }

    /// A list that is absent is empty.
    fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let words = self.text(key).unwrap_or_default().split_ascii_whitespace();
        Limits::current().try_collect(words.map(|word| number(word, key)))
    }
}

pub(super) fn parse(text: &str, categories: &Categories<'_>) -> Result<Ensemble> {
    let (limits, mut lines, mut sections) =
        (Limits::current(), text.lines().map(str::trim_ascii), vec![Section::default()]);
    loop {
        let line = lines.next().ok_or_else(|| error!(File, "it is cut short: 'end of trees' is missing"))?;
        match line.split_once('=').unwrap_or((line, "")) {
            ("end of trees", _) => break,
            ("Tree", _) => limits.push(&mut sections, Section::default())?,
            (key, value) => limits.check(0).map(|()| _ = sections.last_mut().map(|last| last.0.insert(key, value)))?,
        }
    }
    let (top, sections) = (&sections[0], &sections[1..]);
    let version = top.text("version")?;
    ensure!(["v2", "v3", "v4"].contains(&version), File, "its format is {}, and not v2 to v4", excerpt(version));
    let (outputs, listed) = (top.number::<usize>("num_tree_per_iteration")?, top.list::<u64>("tree_sizes")?.len());
    ensure!((1..=MAX_OUTPUTS).contains(&outputs), File, "it has {outputs} classes, and may have {MAX_OUTPUTS}");
    let is_whole = sections.len() % outputs == 0 && (listed == 0 || listed == sections.len());
    ensure!(is_whole, File, "it has {} trees, which is not what its header says", sections.len());
    let (link, is_classifier) = objective(top, outputs)?;
    let Header { inputs, features } = header(top, lines, categories)?;
    // A random forest's trees are averaged.
    let divisor = if top.0.contains_key("average_output") { (sections.len() / outputs) as f64 } else { 1.0 };
    let mut builder = Builder { gains: vec![0.0; inputs.len()], features, variants: HashMap::new(), divisor };
    let trees = sections.iter().enumerate().map(|(at, own)| builder.tree(own, at % outputs).map_err(in_tree(at)));
    let (trees, base) = (limits.try_collect(trees)?, vec![0.0; outputs]);
    let Builder { features, gains, .. } = builder;
    Ensemble::new(Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32: false, gains })
}

/// The link, and whether it gives classes.
fn objective(top: &Section<'_>, outputs: usize) -> Result<(Link, bool)> {
    let mut words = top.text("objective").unwrap_or("custom").split_ascii_whitespace();
    let (name, mut slope) = (words.next().unwrap_or("custom"), 1.0);
    for word in words {
        match word.split_once(':') {
            Some(("sigmoid", value)) => slope = number(value, "sigmoid")?,
            Some(("num_class", _)) => {}
            _ => bail!(File, "its objective has the setting '{}', which is not supported", excerpt(word)),
        }
    }
    let found = match name {
        "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" => (Link::Identity, false),
        "lambdarank" | "rank_xendcg" => (Link::Identity, false),
        "poisson" | "gamma" | "tweedie" => (Link::Exp, false),
        "cross_entropy" => (Link::Logistic(1.0), false),
        "binary" | "multiclassova" => (Link::Logistic(slope), true),
        "multiclass" => (Link::Softmax, true),
        _ => bail!(File, "its objective is '{}', which is not supported", excerpt(name)),
    };
    ensure!(name.starts_with("multiclass") == (outputs > 1), File, "'{name}' cannot have {outputs} trees an iteration");
    Ok(found)
}

/// The columns. The lines after the trees have the categories of a pandas table, but not which columns had them.
fn header<'a>(top: &Section<'_>, rest: impl Iterator<Item = &'a str>, categories: &Categories<'_>) -> Result<Header> {
    let names = Limits::current().collect(top.text("feature_names")?.split(' '))?;
    let is_unnamed = names.iter().enumerate().all(|(at, &name)| name == format!("Column_{at}"));
    let count = top.number::<u32>("max_feature_idx")? as usize + 1;
    let mut header = Header::new(count, if is_unnamed && names.len() == count { &[] } else { &names })?;
    let given = header.given(categories, |name| name.replace(' ', "_"))?;
    let (mut columns, mut lists, mut is_whole) = (BTreeSet::new(), Vec::new(), true);
    for line in rest {
        is_whole = (is_whole && line != "parameters:") || line == "end of parameters";
        if let Some(listed) = line.strip_prefix("[categorical_feature:").and_then(|own| own.strip_suffix(']')) {
            columns.extend(listed.split(',').filter_map(|word| word.trim().parse::<usize>().ok()));
        } else if let Some(json) = line.strip_prefix("pandas_categorical:") {
            let parsed: Option<Vec<Vec<Value>>> =
                serde_json::from_str(json).map_err(|cause| error!(File, "pandas_categorical is damaged: {cause}"))?;
            lists = parsed.unwrap_or_default();
        }
    }
    ensure!(is_whole, File, "it is cut short: 'end of parameters' is missing");
    columns.extend(given.iter().map(|own| own.0));
    if !lists.is_empty() && given.len() != lists.len() {
        // A column's entry lists the codes that it had, which must all have names.
        let infos = Vec::from_iter(top.text("feature_infos")?.split(' '));
        let fits = |(&at, list): (&usize, &Vec<Value>)| {
            let mut codes = infos.get(at).into_iter().flat_map(|own| own.split(':')).flat_map(str::parse::<usize>);
            at < count && codes.all(|code| code < list.len())
        };
        ensure!(
            columns.len() == lists.len() && columns.iter().zip(&lists).all(fits),
            File,
            "it has {} lists of categories and does not say which columns they belong to, as happens with ordered \
             categories; give each such column's in categories",
            lists.len()
        );
        for (&at, list) in columns.iter().zip(&lists) {
            header.set_categories(at, &Vec::from_iter(list.iter().map(cell)))?;
        }
    }
    given.into_iter().try_for_each(|(at, cells)| header.set_categories(at, cells)).map(|()| header)
}

fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::String(text) => Cell::Text(text),
        Value::Bool(truth) => Cell::Bool(*truth),
        _ => value.as_f64().map_or(Cell::Missing, Cell::Float),
    }
}

struct Builder {
    features: Vec<Feature>,
    /// The features that read a column in another way, by the column and by whether they are for a set.
    variants: HashMap<(usize, bool), usize>,
    gains: Vec<f64>,
    divisor: f64,
}

impl Builder {
    /// The file numbers splits from 0 and leaves from -1 down. Here the leaves follow the splits.
    fn tree(&mut self, tree: &Section<'_>, output: usize) -> Result<Tree> {
        ensure!(tree.text("is_linear").unwrap_or("0") == "0", File, "the leaves are linear, which is not supported");
        let (values, leaf_counts) = (tree.list::<f64>("leaf_value")?, tree.list::<f32>("leaf_count")?);
        let (columns, thresholds) = (tree.list::<usize>("split_feature")?, tree.list::<f64>("threshold")?);
        let (kinds, counts) = (tree.list::<u8>("decision_type")?, tree.list::<f32>("internal_count")?);
        let (lefts, rights) = (tree.list::<i32>("left_child")?, tree.list::<i32>("right_child")?);
        let (bounds, words) = (tree.list::<usize>("cat_boundaries")?, tree.list::<u32>("cat_threshold")?);
        let (gains, leaves) = (tree.list::<f64>("split_gain")?, tree.number::<usize>("num_leaves")?);
        ensure!(leaves == values.len() && leaves > 0, File, "there are {} values for {leaves} leaves", values.len());
        let (splits, mut words_left) = (leaves - 1, words.len());
        let node = |child: i32| match usize::try_from(child) {
            Ok(split) => Some(split).filter(|&split| split < splits).unwrap_or(usize::MAX),
            Err(_) => splits + !child as usize,
        };
        let built = Tree::new(splits + leaves, output..output + 1, &mut |at| {
            if let Some(leaf) = at.checked_sub(splits) {
                let cover = if splits == 0 { 1.0 } else { item(&leaf_counts, leaf, "leaf_count")? };
                return Ok((Node::Leaf(vec![values[leaf] / self.divisor]), cover));
            }
            let (column, kind) = (item(&columns, at, "split_feature")?, item(&kinds, at, "decision_type")?);
            ensure!(column < self.gains.len(), File, "there is a split on feature {column}, which is not there");
            self.gains[column] += Some(item(&gains, at, "split_gain")?).filter(|own| own.is_finite()).unwrap_or(0.0);
            let threshold = item(&thresholds, at, "threshold")?;
            let (feature, test, missing_left) = match (kind & CATEGORICAL != 0, kind >> 2) {
                (true, _) => {
                    let ends = bounds.get(threshold as usize..).and_then(<[usize]>::first_chunk);
                    let set =
                        ends.and_then(|&[start, end]| words.get(start..end)).filter(|own| own.len() <= words_left);
                    let set = set.ok_or_else(|| error!(File, "split {at} has no categories of its own"))?;
                    words_left -= set.len();
                    (self.variant(column, true), Test::Among(members(set)?), false)
                }
                // Without missing cells in training, one counts as 0.
                (_, 0) => (column, at_most(threshold), 0.0 <= threshold),
                (_, 1) => (self.variant(column, false), at_most(threshold), kind & DEFAULT_LEFT != 0),
                (_, 2) => (column, at_most(threshold), kind & DEFAULT_LEFT != 0),
                _ => bail!(File, "split {at} has the unknown decision_type {kind}"),
            };
            let children = [item(&lefts, at, "left_child")?, item(&rights, at, "right_child")?].map(node);
            Ok((Node::Split(Split { feature, test, missing_left, children }), item(&counts, at, "internal_count")?))
        })?;
        ensure!(built.node_count() == splits + leaves, File, "some nodes cannot be reached");
        Ok(built)
    }

    /// The feature that reads a column's numbers as codes for a set, or else with 0 as missing.
    fn variant(&mut self, column: usize, is_set: bool) -> usize {
        if is_set && self.features[column].encoding.categories().is_some() {
            return column;
        }
        *self.variants.entry((column, is_set)).or_insert_with(|| {
            let encoding = if is_set { Encoding::Truncated } else { Encoding::NonZero };
            self.features.push(Feature { position: column, encoding });
            self.features.len() - 1
        })
    }
}

/// LightGBM reads a number that is next to 0 as 0, so a threshold among those keeps them all on the side of 0.
fn at_most(threshold: f64) -> Test {
    Test::AtMost(match threshold {
        0.0..Encoding::NEXT_TO_ZERO => Encoding::NEXT_TO_ZERO,
        _ if threshold.abs() <= Encoding::NEXT_TO_ZERO && threshold < 0.0 => (-Encoding::NEXT_TO_ZERO).next_down(),
        _ => threshold,
    })
}

fn members(words: &[u32]) -> Result<Vec<u32>> {
    ensure!(words.len() <= 1 << 26, File, "a set of categories is too large");
    let of_word =
        |(at, &word): (u32, &u32)| (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 32 * at + bit);
    Limits::current().collect((0..).zip(words).flat_map(of_word))
}
