//! External data.
#![allow(unsafe_code)]

use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;
use crate::{Program, Session, Source};

/// A model whose two weights lie in the same bytes of a file.
fn write_model(path: &Path, location: &str, start: u64) {
    let mut graph = graph("", "y", nodes("y = Sub a b")).weight("a", &[20]).weight("b", &[20]);
    graph.initializers.iter_mut().for_each(|own| own.data = Data::Span { location: Some(location.into()), start });
    std::fs::write(path, encode_model(&graph.model())).unwrap();
}

#[test]
fn external_data_lies_inside_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("secret"));
    std::fs::create_dir(&folder).unwrap();
    [&outside, &folder.join("data")].into_iter().for_each(|path| std::fs::write(path, [0; 80]).unwrap());
    symlink(&outside, folder.join("link")).unwrap();
    let load = |location, start| {
        write_model(&folder.join("model.onnx"), location, start);
        Model::load(folder.join("model.onnx"), &cpu())
    };
    assert_eq!(run(&load("./data", 0).unwrap(), &[]), [[0.0; 20]]);
    for location in ["../secret", outside.to_str().unwrap(), "link"] {
        assert_fails(load(location, 0), "outside the model's folder");
    }
    assert_fails(load("absent", 0), "its file \"absent\": No such file");
    assert_fails(load(".", 0), "not a regular file");
    [4, u64::MAX].into_iter().for_each(|start| assert_fails(load("data", start), "is truncated to 80"));
}

#[test]
fn mapped_weights_that_overlap_do_not_change_together() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("data"), [0; 80]).unwrap();
    write_model(&folder.path().join("model.onnx"), "data", 0);
    let source = Source::open(&folder.path().join("model.onnx"), &mut ()).unwrap();
    // SAFETY: nothing else knows of the file.
    let model = Model::new(&source, &cpu(), &mut |_, file| unsafe { file.weights()?.map(&cpu()) }).unwrap();
    model.weights[0].fill_(3.0).unwrap();
    assert_eq!(run(&model, &[]), [[3.0; 20]]);
}

#[test]
fn a_saved_graph_has_no_weights_and_runs_with_the_models() {
    let graph = graph("x", "y", nodes("p = MatMul x w; y = Add p 7")).weight("w", &[500, 2]).weight("7", &[2]);
    let (model, inputs) = (graph.load().unwrap(), [floats(&[1, 500])]);
    let saved = &model.session.program.saved;
    assert!(saved.len() < 400);
    let program = Program::from_saved(saved).unwrap();
    assert_eq!(Vec::from_iter(program.weights.iter().map(|weight| &*weight.name)), ["w", "_7"]);
    let restored = Model { session: Session::new(program.into()), weights: model.weights.clone(), device: cpu() };
    assert_eq!(run(&restored, &inputs), run(&model, &inputs));
}
