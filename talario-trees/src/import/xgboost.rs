//! XGBoost's JSON.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure, error};
use talario_data::Cell;

use super::{Categories, Header, excerpt, in_tree, item, number};
use crate::ensemble::MAX_OUTPUTS;
use crate::{Ensemble, Link, Node, Parts, Split, Test, Tree};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    learner: Option<Learner<'a>>,
    #[serde(borrow)]
    version: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Learner<'a> {
    #[serde(default)]
    attributes: HashMap<String, String>,
    #[serde(default)]
    feature_names: Vec<String>,
    #[serde(default)]
    feature_types: Vec<String>,
    #[serde(borrow)]
    gradient_booster: Booster<'a>,
    learner_model_param: HashMap<String, String>,
    objective: Named,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Booster<'a> {
    name: String,
    #[serde(borrow)]
    model: Option<Model<'a>>,
    /// DART wraps another booster, and weighs its trees.
    #[serde(borrow)]
    gbtree: Option<Box<Booster<'a>>>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    trees: Option<Vec<&'a RawValue>>,
    #[serde(default)]
    gbtree_model_param: HashMap<String, String>,
    /// The output of each tree.
    #[serde(default)]
    tree_info: Vec<u32>,
    cats: Option<Cats>,
    weight_drop: Option<Vec<f32>>,
}

#[derive(Deserialize)]
struct Cats {
    enc: Vec<ColumnCats>,
}

/// Numbers, or else the bytes of all names and where each starts.
#[derive(Deserialize)]
struct ColumnCats {
    offsets: Option<Vec<usize>>,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Nodes {
    left_children: Vec<i32>,
    right_children: Vec<i32>,
    split_indices: Vec<u32>,
    /// A threshold, or a leaf's value.
    split_conditions: Vec<Option<f32>>,
    default_left: Vec<u8>,
    sum_hessian: Vec<f32>,
    loss_changes: Vec<Option<f32>>,
    tree_param: HashMap<String, String>,
    #[serde(default)]
    split_type: Vec<u8>,
    #[serde(default)]
    categories: Vec<u32>,
    #[serde(default)]
    categories_nodes: Vec<usize>,
    #[serde(default)]
    categories_segments: Vec<usize>,
    #[serde(default)]
    categories_sizes: Vec<usize>,
}

fn from_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| {
        let cause = cause.to_string();
        error!(File, "the JSON is not that of an XGBoost model: {}", &cause[..cause.floor_char_boundary(200)])
    })
}

pub(super) fn parse(text: &str, categories: &Categories<'_>) -> Result<Ensemble> {
    let json = standardized(text)?;
    let File { learner: Some(learner), version: Some(version) } = from_json(&json)? else {
        bail!(File, "the JSON has no 'learner'; XGBoost's save_model() writes one, and LightGBM must save as text");
    };
    let version: [u32; 3] = from_json(version.get())?;
    ensure!(version[0] <= 3, File, "it is from XGBoost {}, and only versions up to 3 are known", version[0]);
    let booster = &learner.gradient_booster;
    ensure!(
        ["gbtree", "dart"].contains(&&*booster.name),
        File,
        "its booster is '{}', and not trees",
        excerpt(&booster.name)
    );
    let Some(model @ Model { trees: Some(trees), .. }) = &booster.gbtree.as_deref().unwrap_or(booster).model else {
        bail!(File, "it has no trees");
    };
    let setting = |name: &str| learner.learner_model_param.get(name).map_or("1", String::as_str);
    let (targets, outputs) = (setting("num_target"), number::<usize>(setting("num_class"), "num_class")?.max(1));
    ensure!(targets == "1", File, "its num_target is {}, and only one target is supported", excerpt(targets));
    ensure!(outputs <= MAX_OUTPUTS, File, "it has {outputs} classes, and may have {MAX_OUTPUTS}");
    let (link, is_classifier) = objective(&learner.objective.name, outputs)?;
    let base = base_margins(setting("base_score"), link, outputs)?;
    let count = number(setting("num_feature"), "num_feature")?;
    let Header { inputs, features } = header(&learner, count, model.cats.as_ref(), version, categories)?;
    let (mut gains, weights) = (vec![0.0; inputs.len()], booster.weight_drop.as_ref().or(model.weight_drop.as_ref()));
    let mut build = |at: usize, json: &RawValue| {
        let weight = weights.filter(|all| !all.is_empty()).map_or(Ok(1.0), |all| item(all, at, "weight_drop"))?;
        tree(&from_json(json.get())?, item(&model.tree_info, at, "tree_info")? as usize, weight, &mut gains)
    };
    ensure!(trees.len() == model.tree_info.len(), File, "it has {} trees, and tree_info differs", trees.len());
    let used = trees.iter().take(trees_used(&learner, model, outputs)?).enumerate();
    let trees = Limits::current().try_collect(used.map(|(at, json)| build(at, json).map_err(in_tree(at))))?;
    Ensemble::new(Parts { inputs, features, trees, base, link, is_classifier, sums_in_f32: true, gains })
}

/// XGBoost writes `NaN` and `Infinity`, which JSON lacks, and has written flags both as numbers and as truth values.
fn standardized(text: &str) -> Result<String> {
    const WORDS: [(&str, &str); 4] = [("NaN", "null"), ("Infinity", "1e39"), ("true", "1"), ("false", "0")];
    let (limits, mut json, mut copied) = (Limits::current(), String::with_capacity(text.len()), 0);
    let (mut in_string, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        if in_string {
            (in_string, is_escaped) = (is_escaped || byte != b'"', !is_escaped && byte == b'\\');
        } else if byte == b'"' {
            in_string = limits.check(0).map(|()| true)?;
        } else if matches!(byte, b'N' | b'I' | b't' | b'f')
            && at >= copied
            && let Some((word, standard)) = WORDS.iter().find(|own| text[at..].starts_with(own.0))
        {
            json.extend([&text[copied..at], standard]);
            copied = at + word.len();
        }
    }
    Ok(json + &text[copied..])
}

/// The link, and whether it gives classes.
fn objective(name: &str, outputs: usize) -> Result<(Link, bool)> {
    let found = match name {
        "reg:squarederror"
        | "reg:linear"
        | "reg:squaredlogerror"
        | "reg:pseudohubererror"
        | "reg:absoluteerror"
        | "reg:quantileerror"
        | "binary:logitraw"
        | "rank:pairwise"
        | "rank:ndcg"
        | "rank:map" => (Link::Identity, false),
        "count:poisson" | "reg:gamma" | "reg:tweedie" | "survival:cox" | "survival:aft" => (Link::Exp, false),
        "reg:logistic" => (Link::Logistic(1.0), false),
        "binary:logistic" => (Link::Logistic(1.0), true),
        "multi:softprob" | "multi:softmax" => (Link::Softmax, true),
        _ => bail!(File, "its objective is '{}', which is not supported", excerpt(name)),
    };
    ensure!(name.starts_with("multi:") == (outputs > 1), File, "'{name}' cannot have {outputs} outputs");
    Ok(found)
}

/// The base score is a prediction, except for the softmax. It is one number, or from version 3.1 a list.
fn base_margins(scores: &str, link: Link, outputs: usize) -> Result<Vec<f64>> {
    let margin = |score: f32| match link {
        Link::Exp => libm::logf(score),
        Link::Logistic(_) => -libm::logf(1.0 / score.clamp(1e-6, 1.0 - 1e-6) - 1.0),
        Link::Identity | Link::Softmax => score,
    };
    let scores = scores.trim_matches(['[', ']']).split(',').map(|score| number(score, "base_score"));
    let margins = Limits::current().try_collect(scores.map(|score| score.map(|score| f64::from(margin(score)))))?;
    ensure!([1, outputs].contains(&margins.len()), File, "it has {} base scores for {outputs} outputs", margins.len());
    Ok(margins.repeat(outputs / margins.len()))
}

/// After early stopping, XGBoost's scikit-learn estimators predict with the trees up to the best iteration, and a
/// `Booster` with all. The file says which of them saved it.
fn trees_used(learner: &Learner<'_>, model: &Model<'_>, outputs: usize) -> Result<usize> {
    let best = learner.attributes.get("best_iteration").filter(|_| learner.attributes.contains_key("scikit_learn"));
    let Some(best) = best else { return Ok(usize::MAX) };
    let parallel = model.gbtree_model_param.get("num_parallel_tree").map_or("1", String::as_str);
    let per_iteration = outputs.saturating_mul(number::<u32>(parallel, "num_parallel_tree")?.max(1) as usize);
    Ok(per_iteration.saturating_mul(number::<u32>(best, "best_iteration")? as usize + 1))
}

fn header(
    learner: &Learner<'_>,
    count: usize,
    cats: Option<&Cats>,
    version: [u32; 3],
    given: &Categories<'_>,
) -> Result<Header> {
    let mut header = Header::new(count, &Vec::from_iter(learner.feature_names.iter().map(String::as_str)))?;
    let given = header.given(given, str::to_owned)?;
    for (at, _) in learner.feature_types.iter().enumerate().take(count).filter(|own| own.1 == "c") {
        let name = &header.inputs[at].name;
        let remedy = format!("give them in the order of their codes, as categories: ['{name}' => [...]]");
        match cats.and_then(|cats| cats.enc.get(at)).filter(|own| !own.values.is_empty()) {
            _ if given.iter().any(|own| own.0 == at) => {}
            // With names for its columns it was most likely a table, whose categories are not their own codes.
            None if version < [3, 1, 0] && !learner.feature_names.is_empty() => {
                bail!(File, "XGBoost before 3.1 does not save the categories of '{name}'; {remedy}")
            }
            None => {}
            Some(ColumnCats { offsets: None, values }) => {
                header.set_categories(at, &Vec::from_iter(values.iter().copied().map(Cell::Float)))?
            }
            Some(ColumnCats { offsets: Some(offsets), values }) => {
                let bytes = Vec::from_iter(values.iter().map(|&byte| byte as i16 as u8));
                // It took their lengths in characters for lengths in bytes, so the last names are cut off.
                ensure!(
                    bytes.is_ascii() || version >= [3, 4, 0],
                    File,
                    "XGBoost before 3.4 garbles categories that are not ASCII, as those of '{name}' are; {remedy}"
                );
                let text = |ends: &[usize]| str::from_utf8(bytes.get(ends[0]..ends[1])?).ok().map(Cell::Text);
                let cells = offsets.windows(2).map(text).collect::<Option<Vec<_>>>();
                header.set_categories(
                    at,
                    &cells.ok_or_else(|| error!(File, "the categories of '{name}' are damaged"))?,
                )?;
            }
        }
    }
    given.into_iter().try_for_each(|(at, cells)| header.set_categories(at, cells)).map(|()| header)
}

fn tree(nodes: &Nodes, output: usize, weight: f32, gains: &mut [f64]) -> Result<Tree> {
    let is_scalar = nodes.tree_param.get("size_leaf_vector").is_none_or(|size| size == "0" || size == "1");
    ensure!(is_scalar, File, "the leaves are vectors (multi_output_tree), which is not supported");
    let sets: HashMap<_, _> = nodes.categories_nodes.iter().copied().zip(0..).collect();
    let mut categories_left = nodes.categories.len();
    Tree::new(nodes.left_children.len(), output..output + 1, &mut |at| {
        let condition = item(&nodes.split_conditions, at, "split_conditions")?.unwrap_or(f32::NAN);
        let cover = item(&nodes.sum_hessian, at, "sum_hessian")?;
        if nodes.left_children[at] == -1 {
            return Ok((Node::Leaf(vec![(condition * weight).into()]), cover));
        }
        let feature = item(&nodes.split_indices, at, "split_indices")? as usize;
        ensure!(feature < gains.len(), File, "there is a split on feature {feature}, which is not there");
        gains[feature] +=
            item(&nodes.loss_changes, at, "loss_changes")?.filter(|own| own.is_finite()).map_or(0.0, f64::from);
        let [left, right] =
            [nodes.left_children[at], item(&nodes.right_children, at, "right_children")?].map(|own| own as usize);
        let default_left = item(&nodes.default_left, at, "default_left")? != 0;
        let (test, missing_left, children) =
            match if nodes.split_type.is_empty() { 0 } else { item(&nodes.split_type, at, "split_type")? } {
                0 => (Test::below_in_f32(condition), default_left, [left, right]),
                // The listed categories go right.
                1 => {
                    let set = sets.get(&at).and_then(|&set| {
                        nodes
                            .categories
                            .get(*nodes.categories_segments.get(set)?..)?
                            .get(..*nodes.categories_sizes.get(set)?)
                    });
                    let set = set.filter(|set| set.len() <= categories_left);
                    let set = set.ok_or_else(|| error!(File, "node {at} has no categories of its own"))?;
                    categories_left -= set.len();
                    (Test::Among(set.to_vec()), !default_left, [right, left])
                }
                kind => bail!(File, "node {at} has the unknown split_type {kind}"),
            };
        Ok((Node::Split(Split { feature, test, missing_left, children }), cover))
    })
}
