//! A model with its inputs and the outputs that are expected.

use std::io::Read;
use std::path::{Path, PathBuf};

use talario::{Device, Result};
use talario_onnx::{Literal, Port, Program, Type, Value};

/// Each part is a message of protocol buffers.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub model: Vec<u8>,
    inputs: Vec<Vec<u8>>,
    outputs: Vec<Vec<u8>>,
}

fn varint(bytes: &mut &[u8]) -> usize {
    let len = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    bytes.split_off(..len).unwrap().iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f))
}

/// The contents of a message's fields of one number, which are strings or messages.
fn fields(mut message: &[u8], number: usize) -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let (tag, len) = (varint(&mut message), varint(&mut message));
        let contents = if tag & 7 == 2 { message.split_off(..len) } else { None };
        found.extend(contents.filter(|_| tag >> 3 == number).map(<[u8]>::to_vec));
    }
    found
}

/// A file with these bytes, until the next of that name is asked for.
fn file(name: &str, bytes: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, bytes).unwrap();
    path
}

/// `SequenceProto` and `OptionalProto` have tensors in field 3, and sequences in field 5. Maps are recorded as a matrix.
fn value(message: &[u8], ty: &Type, device: &Device) -> Result<Value> {
    let items = |inner: &Type| {
        let number = if matches!(inner, Type::Sequence(_)) { 5 } else { 3 };
        fields(message, number).iter().map(|item| value(item, inner, device)).collect::<Result<Vec<_>>>()
    };
    match ty {
        Type::Sequence(inner) if !matches!(**inner, Type::Map(..)) => Value::sequence(items(inner)?),
        Type::Optional(inner) => Ok(items(inner)?.pop().unwrap_or(Value::Absent)),
        _ => Literal::read(&file("tensor.pb", message))?.to_value(device),
    }
}

fn values(messages: &[Vec<u8>], ports: &[Port], device: &Device) -> Result<Vec<Value>> {
    assert_eq!(messages.len(), ports.len());
    messages.iter().zip(ports).map(|(message, port)| value(message, &port.ty, device)).collect()
}

impl Case {
    /// Those of `onnx/backend/test/data/node`.
    pub fn in_folder(folder: &Path) -> Vec<Self> {
        let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let case = |path: &PathBuf| {
            let read = |role, at| std::fs::read(path.join(format!("test_data_set_0/{role}_{at}.pb"))).ok();
            Self {
                name: path.file_name().unwrap().display().to_string(),
                model: std::fs::read(path.join("model.onnx")).unwrap(),
                inputs: (0..).map_while(|at| read("input", at)).collect(),
                outputs: (0..).map_while(|at| read("output", at)).collect(),
            }
        };
        paths.iter().map(case).collect()
    }

    /// Those that `record_onnx_operators.py` wrote.
    pub fn in_bundle(path: &Path) -> Vec<Self> {
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
        let case = |message: &Vec<u8>| Self {
            name: String::from_utf8(fields(message, 1).concat()).unwrap(),
            model: fields(message, 2).concat(),
            inputs: fields(message, 3),
            outputs: fields(message, 4),
        };
        fields(&bytes, 1).iter().map(case).collect()
    }

    pub fn model_file(&self) -> PathBuf {
        file("model.onnx", &self.model)
    }

    pub fn inputs(&self, program: &Program, device: &Device) -> Result<Vec<Value>> {
        values(&self.inputs, &program.inputs, device)
    }

    pub fn outputs(&self, program: &Program, device: &Device) -> Result<Vec<Value>> {
        values(&self.outputs, &program.outputs, device)
    }
}
