//! A node as its operator sees it at load.

use std::cell::RefCell;
use std::rc::Rc;

use talario_core::{Error, Result, ensure, error};

use crate::{ElementType, Literal, Value};

/// The value of an attribute.
#[derive(Clone)]
pub(crate) enum Attribute {
    Int(i64),
    Float(f32),
    String(String),
    Ints(Rc<[i64]>),
    Floats(Rc<[f32]>),
    Strings(Rc<[String]>),
    Tensor(Rc<Literal>),
    /// A kind that no operator takes, or one whose contents the operator does not need, such as a type.
    Other,
}

/// What an operator checks, and makes its lowering from.
///
/// An operator's error says what is not supported, as in "the mode cubic". An attribute that it does not ask for is
/// refused by name.
pub struct Node<'a> {
    pub(crate) op_type: &'a str,
    pub(crate) opset: i64,
    pub(crate) attributes: &'a [(String, Attribute)],
    /// Whether each input is given, and its value if that is a constant on the host.
    pub(crate) inputs: &'a [(bool, Option<Value>)],
    pub(crate) outputs: &'a [bool],
    /// The name and the kind of each attribute that the operator has asked for.
    pub(crate) asked: RefCell<Vec<(String, &'static str)>>,
}

macro_rules! getters {
    ($($(#[$doc:meta])* $getter:ident: $variant:ident($own:ident) => $value:expr, $ty:ty, $kind:literal;)+) => {$(
        $(#[$doc])*
        pub fn $getter(&self, name: &str) -> Result<Option<$ty>> {
            match self.attribute(name, $kind) {
                None => Ok(None),
                Some(Attribute::$variant($own)) => Ok(Some($value)),
                Some(_) => Err(error!(File, "an attribute {name} that is not {}", $kind)),
            }
        }
    )+};
}

impl<'a> Node<'a> {
    getters! {
        /// An attribute that is an integer.
        int: Int(number) => *number, i64, "an integer";
        /// An attribute that is a float.
        float: Float(number) => *number, f32, "a float";
        /// An attribute that is a string.
        string: String(text) => text, &'a str, "a string";
        /// An attribute that is a list of integers.
        ints: Ints(numbers) => numbers, &'a [i64], "a list of integers";
        /// An attribute that is a list of floats.
        floats: Floats(numbers) => numbers, &'a [f32], "a list of floats";
        /// An attribute that is a list of strings.
        strings: Strings(texts) => texts, &'a [String], "a list of strings";
        /// An attribute that is a tensor.
        tensor: Tensor(literal) => literal, &'a Literal, "a tensor";
    }

    /// An attribute that is 0 or not.
    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name)?.map_or(default, |number| number != 0))
    }

    /// An attribute that names an element type, which must be one that a dtype holds.
    pub fn element_type(&self, name: &str) -> Result<Option<ElementType>> {
        self.int(name)?.map(ElementType).map(|ty| ty.dtype().map(|_| ty)).transpose()
    }

    /// Accepts an attribute that cannot change the result.
    pub fn ignore(&self, name: &str) {
        self.attribute(name, "anything");
    }

    /// The error for a required attribute that is not there.
    pub fn missing(&self, name: &str) -> Error {
        error!(File, "no attribute {name}")
    }

    fn attribute(&self, name: &str, kind: &'static str) -> Option<&'a Attribute> {
        self.asked.borrow_mut().push((name.into(), kind));
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, attribute)| attribute)
    }

    /// The operator's name.
    pub fn op_type(&self) -> &'a str {
        self.op_type
    }

    /// The version of the operator's domain that the model uses.
    pub fn opset(&self) -> i64 {
        self.opset
    }

    /// The number of inputs, with those that are left out before the last.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Whether an input is given.
    pub fn has_input(&self, at: usize) -> bool {
        self.inputs.get(at).is_some_and(|input| input.0)
    }

    /// An input that is a constant on the host.
    pub fn constant(&self, at: usize) -> Option<&'a Value> {
        self.inputs.get(at)?.1.as_ref()
    }

    /// The number of outputs, with those that are left out before the last.
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Whether an output is named.
    pub fn has_output(&self, at: usize) -> bool {
        self.outputs.get(at) == Some(&true)
    }

    pub(crate) fn expect_all_asked(&self) -> Result<()> {
        let asked = self.asked.borrow();
        let unknown: Vec<_> = self
            .attributes
            .iter()
            .map(|(name, _)| &**name)
            .filter(|name| asked.iter().all(|(own, _)| own != name))
            .collect();
        ensure!(unknown.is_empty(), File, "the attribute {}", unknown.join(" and "));
        Ok(())
    }
}
