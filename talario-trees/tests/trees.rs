//! Properties of ensembles, on seeded tables. The PHP package's tests compare them with other libraries.

use talario_core::random::Key;
use talario_data::{Cell, Column, ColumnType, DataFrame, Values};
use talario_trees::{
    Boosting, Encoding, Ensemble, Feature, Input, IsolationForest, Link, Loss, MAX_DEPTH, Node, Parts, RandomForest,
    Split, Test, TrainingSet, Tree,
};

/// Numbers from 0 up to 1.
fn fractions(seed: u64) -> impl FnMut() -> f64 {
    let mut counter = 0;
    move || {
        counter += 1;
        (Key::fixed(seed).bits(counter) >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// Numbers with missing cells, a few categories and many, and a label that depends on them all.
fn table(rows: usize, numbers: usize) -> (DataFrame, Vec<f64>) {
    let (mut next, mut labels, mut columns) = (fractions(1), vec![0.0; rows], Vec::new());
    for at in 0..numbers {
        let values = Vec::from_iter((0..rows).map(|_| if at % 2 == 1 && next() < 0.1 { f64::NAN } else { next() }));
        labels.iter_mut().zip(&values).for_each(|(label, x)| *label += (9.0 * x.min(1.0)).sin() / (1 + at) as f64);
        columns.push((format!("x{at}"), Column::from(Values::Float(values))));
    }
    for count in [7, 400] {
        let codes = Vec::from_iter((0..rows).map(|_| (next() * f64::from(count)) as u32));
        labels.iter_mut().zip(&codes).for_each(|(label, code)| *label += f64::from(code % 3) + next());
        let names = Vec::from_iter(codes.iter().map(|code| format!("c{code}")));
        columns.push((
            format!("of{count}"),
            Column::of(ColumnType::Text, names.iter().map(|own| Cell::Text(own))).unwrap(),
        ));
    }
    (DataFrame::new(columns).unwrap(), labels)
}

fn boosting(change: impl FnOnce(&mut Boosting)) -> Boosting {
    let mut settings = Boosting::default();
    settings.max_iter = 4;
    change(&mut settings);
    settings
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (table, labels) = table(20_000, 34);
    let (weights, held_out) =
        (Vec::from_iter(std::iter::repeat_with(fractions(2)).take(20_000)), Vec::from_iter(0..9000));
    let classes = Vec::from_iter(labels.iter().map(|label| label.abs().floor() % 3.0));
    let results = |threads| {
        talario_cpu::set_threads(threads).unwrap();
        let (mut numbers, mut of_classes) = (TrainingSet::new(&table, &labels), TrainingSet::new(&table, &classes));
        (numbers.weights, of_classes.classes, of_classes.held_out) = (Some(&weights[..]), Some(3), &held_out[..]);
        let mut forest = RandomForest::default();
        (forest.n_estimators, forest.max_depth) = (3, Some(6));
        let ensembles = [
            boosting(|own| (own.loss, own.max_features) = (Loss::Quantile(0.8), 0.5)).fit(&numbers),
            boosting(|own| own.max_iter = 2).fit(&of_classes),
            forest.fit(&of_classes),
            IsolationForest::default().fit(&table),
        ];
        ensembles.map(Result::unwrap).map(|own| {
            let why = own.explain(&table.slice(0..40)).unwrap().contributions;
            (own.to_bytes().unwrap(), own.predict(&table.slice(0..3000)).unwrap(), why)
        })
    };
    let alone = results(1);
    assert!(results(2) == alone && results(5) == alone);
}

/// With a learning rate of 1, a leaf is the mean of its rows. That fails if bins and thresholds send any row apart.
#[test]
fn a_tree_predicts_each_training_row_from_the_leaf_that_it_trained() {
    let (table, labels) = table(8000, 3);
    let numbers = table.drop(&["of7", "of400"]).unwrap();
    let boosted = boosting(|own| (own.max_iter, own.learning_rate, own.max_leaf_nodes) = (1, 1.0, None));
    let mut forest = RandomForest::default();
    (forest.n_estimators, forest.bootstrap, forest.min_samples_leaf) = (1, false, 20);
    for (ensemble, table) in [
        (boosted.fit(&TrainingSet::new(&numbers, &labels)), &numbers),
        (forest.fit(&TrainingSet::new(&table, &labels)), &table),
    ] {
        let mut rows = Vec::from_iter(ensemble.unwrap().predict(table).unwrap().into_iter().zip(labels.clone()));
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let leaves = Vec::from_iter(rows.chunk_by(|a, b| a.0 == b.0));
        assert!(leaves.len() > 200);
        for leaf in leaves {
            let mean = leaf.iter().map(|row| row.1).sum::<f64>() / leaf.len() as f64;
            assert!(leaf.len() >= 20 && (mean - leaf[0].0).abs() < 1e-6);
        }
    }
}

#[test]
fn a_monotonic_constraint_holds_under_every_loss() {
    let (table, labels) = table(2000, 3);
    let labels = Vec::from_iter(labels.iter().map(|label| label + 3.0));
    let steps = Column::from(Values::Float((0..=50).map(|step| f64::from(step) / 50.0).collect()));
    for loss in [Loss::SquaredError, Loss::AbsoluteError, Loss::Quantile(0.9), Loss::Poisson, Loss::Gamma] {
        let settings = boosting(|own| (own.loss, own.max_iter, own.monotonic_cst) = (loss, 15, vec![(0, 1), (1, -1)]));
        let ensemble = settings.fit(&TrainingSet::new(&table, &labels)).unwrap();
        for (name, sign) in [("x0", 1.0), ("x1", -1.0)] {
            let curve = |row| ensemble.predict(&table.take(&[row; 51])?.with([(name, steps.clone())])?);
            let curves = Vec::from_iter((0..40).map(|row| curve(row).unwrap()));
            assert!(curves.iter().all(|own| own.is_sorted_by(|a, b| sign * a <= sign * b)), "{loss:?} {name}");
            assert!(curves.iter().any(|own| own[0] != own[50]), "{loss:?} {name}");
        }
    }
}

/// The expected output when only some columns are known, by the definition.
fn expected(nodes: &[(Node, f32)], at: usize, row: &[f64], known: u32) -> f64 {
    let split = match &nodes[at].0 {
        Node::Leaf(values) => return values[0],
        Node::Split(split) => split,
    };
    let [left, right] = split.children.map(|child| (expected(nodes, child, row, known), f64::from(nodes[child].1)));
    let goes_left = match (&split.test, row[split.feature]) {
        _ if known >> split.feature & 1 == 0 => return (left.0 * left.1 + right.0 * right.1) / (left.1 + right.1),
        (_, value) if value.is_nan() => split.missing_left,
        (Test::AtMost(threshold), value) => value <= *threshold,
        (Test::Among(members), value) => members.contains(&(value as u32)),
    };
    if goes_left { left.0 } else { right.0 }
}

fn one_tree(nodes: &[(Node, f32)], columns: usize) -> talario_core::Result<Ensemble> {
    Ensemble::new(Parts {
        inputs: (0..columns).map(|at| Input { name: at.to_string(), kind: ColumnType::Float, width: 1 }).collect(),
        features: (0..columns).map(|position| Feature { position, encoding: Encoding::Number }).collect(),
        trees: vec![Tree::new(nodes.len(), 0..1, &mut |at| Ok(nodes[at].clone()))?],
        base: vec![0.0],
        link: Link::Identity,
        is_classifier: false,
        sums_in_f32: false,
        gains: vec![0.0; columns],
    })
}

fn one_row(row: &[f64]) -> DataFrame {
    DataFrame::new(row.iter().enumerate().map(|(at, &own)| (at.to_string(), Values::Float(vec![own]).into()))).unwrap()
}

#[test]
fn contributions_are_the_shapley_values() {
    const COLUMNS: usize = 5;
    let mut next = fractions(3);
    for splits in (0..40).chain(0..40) {
        let mut nodes = vec![(Node::Leaf(vec![1.0]), 1.0)];
        while nodes.len() < 2 * splits {
            let (at, first) = ((next().sqrt() * nodes.len() as f64) as usize, nodes.len());
            if let Node::Leaf(_) = nodes[at].0 {
                let members = (0..90).filter(|_| next() < 0.5).take(if splits % 2 == 0 { 20 } else { 90 }).collect();
                let test = if next() < 0.3 { Test::Among(members) } else { Test::AtMost(90.0 * next()) };
                let (feature, missing_left) = ((next() * COLUMNS as f64) as usize, next() < 0.5);
                nodes[at].0 = Node::Split(Split { feature, test, missing_left, children: [first, first + 1] });
                // The first cover is sometimes 0.
                nodes.extend(
                    [(next() - 0.1).max(0.0), 0.01 + next()].map(|cover| (Node::Leaf(vec![next()]), cover as f32)),
                );
            }
        }
        let row = [(); COLUMNS].map(|()| if next() < 0.2 { f64::NAN } else { 90.0 * next() });
        let found = one_tree(&nodes, COLUMNS).unwrap().explain(&one_row(&row)).unwrap();
        let value = |known| expected(&nodes, 0, &row, known);
        let factorial = |n: u32| f64::from((1..=n).product::<u32>());
        assert!((found.base[0] - value(0)).abs() < 1e-12);
        for (column, contribution) in found.contributions.iter().enumerate() {
            let share =
                |others: u32| factorial(others.count_ones()) * factorial(4 - others.count_ones()) / factorial(5);
            let sets = (0..1 << COLUMNS).filter(|others| others >> column & 1 == 0);
            let shapley: f64 = sets.map(|others| share(others) * (value(others | 1 << column) - value(others))).sum();
            assert!((contribution - shapley).abs() < 1e-12, "{splits} splits, column {column}");
        }
    }
}

#[test]
fn the_deepest_tree_is_explained_and_a_deeper_one_is_refused() {
    let chain = |depth: usize| {
        let split = |at: usize| Split {
            feature: at % 300,
            test: Test::AtMost(0.0),
            missing_left: true,
            children: [2 * at + 1, 2 * at + 2],
        };
        let level = |at| [(Node::Split(split(at)), 9.0), (Node::Leaf(vec![at as f64]), 1.0)];
        one_tree(&Vec::from_iter((0..depth).flat_map(level).chain([(Node::Leaf(vec![-7.0]), 1.0)])), 300)
    };
    let found = chain(MAX_DEPTH).unwrap().explain(&one_row(&[1.0; 300])).unwrap();
    assert!((found.base[0] + found.contributions.iter().sum::<f64>() + 7.0).abs() < 1e-8);
    assert!(chain(MAX_DEPTH + 1).err().unwrap().to_string().contains("deeper than the limit"));
}

#[test]
fn stored_bytes_give_the_same_trees_and_damaged_ones_cause_no_panic() {
    let (table, labels) = table(5000, 2);
    let classes = Vec::from_iter(labels.iter().map(|label| label.abs().floor() % 3.0));
    let (mut data, mut forest, rows) = (TrainingSet::new(&table, &classes), RandomForest::default(), table.slice(0..9));
    (data.classes, forest.n_estimators, forest.max_depth) = (Some(3), 2, Some(4));
    let mut next = fractions(4);
    for ensemble in [forest.fit(&data).unwrap(), boosting(|own| own.max_iter = 1).fit(&data).unwrap()] {
        let bytes = ensemble.to_bytes().unwrap();
        let copy = Ensemble::from_bytes(&bytes).unwrap();
        assert!(
            copy.predict(&table).unwrap() == ensemble.predict(&table).unwrap() && copy.to_bytes().unwrap() == bytes
        );
        for _ in 0..1000 {
            let (mut damaged, at) = (bytes.clone(), (next() * bytes.len() as f64) as usize);
            assert!(Ensemble::from_bytes(&damaged[..at]).is_err());
            damaged[at] = (next().powi(4) * 256.0) as u8;
            _ = Ensemble::from_bytes(&damaged)
                .map(|own| (own.predict(&rows), own.explain(&rows), own.categories().len()));
        }
    }
}
