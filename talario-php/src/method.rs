//! Classes and methods as data, and the values that go in and out of them.

use std::any::Any;
use std::borrow::Cow;
use std::rc::Rc;

use talario::{DType, Error, Precision, Scalar, Shape, Tensor, Tensors};
use talario_autograd::registry::Value;

use crate::nested::Elements;
use crate::zend::{Call, Owned, PhpArray};

pub const TENSOR_CLASS: &str = "Talario\\Tensor";
pub const ROWS_CLASS: &str = "Talario\\Internal\\Rows";
pub const HANDLE_CLASS: &str = "Talario\\Internal\\Handle";
pub const DTYPE_CLASS: &str = "Talario\\DType";
pub const PRECISION_CLASS: &str = "Talario\\Precision";
pub const TENSOR_LIST: &str = "list<\\Talario\\Tensor>";

bitflags::bitflags! {
    /// A PHP type: a union with at most one class in it.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Type: u16 {
        const TENSOR = 1;
        const DTYPE = 1 << 1;
        const PRECISION = 1 << 2;
        const ITERATOR = 1 << 3;
        const HANDLE = 1 << 4;
        const CALLABLE = 1 << 5;
        const ARRAY = 1 << 6;
        const STRING = 1 << 7;
        const INT = 1 << 8;
        const FLOAT = 1 << 9;
        const BOOL = 1 << 10;
        const NULL = 1 << 11;
        const MIXED = 1 << 12;
        const VOID = 1 << 13;
    }
}

impl Type {
    pub const NUMBER: Self = Self::INT.union(Self::FLOAT).union(Self::BOOL);

    /// Each member as PHP writes it, the class first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        const NAMES: [&str; 14] = [
            TENSOR_CLASS,
            DTYPE_CLASS,
            PRECISION_CLASS,
            "Iterator",
            HANDLE_CLASS,
            "callable",
            "array",
            "string",
            "int",
            "float",
            "bool",
            "null",
            "mixed",
            "void",
        ];
        NAMES.into_iter().enumerate().filter(move |(bit, _)| self.bits() >> bit & 1 == 1).map(|(_, name)| name)
    }

    pub fn class(self) -> Option<&'static str> {
        (self & (Self::TENSOR | Self::DTYPE | Self::PRECISION | Self::ITERATOR | Self::HANDLE)).names().next()
    }
}

pub struct Class {
    pub name: &'static str,
    pub doc: &'static str,
    /// With their type arguments, for the stubs.
    pub interfaces: &'static [&'static str],
    pub methods: Vec<Method>,
}

pub struct Parameter {
    pub name: &'static str,
    pub accepts: Type,
    pub default: Option<Value<'static>>,
    /// What `array` or `callable` stands for, in PHPDoc.
    pub detail: Option<&'static str>,
}

impl Parameter {
    /// The default as PHP source.
    pub fn default_text(&self) -> Option<String> {
        self.default.map(|default| match default {
            Value::Scalar(number) => number.to_string(),
            Value::Text(text) => format!("'{text}'"),
            Value::Numbers(_) => "[]".into(),
            _ => "null".into(),
        })
    }
}

type Body = Box<dyn Fn(&Call<'_>) -> Outcome>;

pub struct Method {
    pub name: &'static str,
    pub doc: &'static str,
    pub is_static: bool,
    pub parameters: Vec<Parameter>,
    /// Whether the last parameter takes any number of arguments.
    pub is_variadic: bool,
    pub returns: Type,
    /// The return type in PHPDoc, where that can say more.
    pub returns_detail: Option<&'static str>,
    pub body: Body,
}

impl Method {
    pub fn new(
        name: &'static str,
        returns: Type,
        doc: &'static str,
        body: impl Fn(&Call<'_>) -> Outcome + 'static,
    ) -> Self {
        Self {
            name,
            doc,
            is_static: false,
            parameters: Vec::new(),
            is_variadic: false,
            returns,
            returns_detail: None,
            body: Box::new(body),
        }
    }

    pub fn new_static(
        name: &'static str,
        returns: Type,
        doc: &'static str,
        body: impl Fn(&Call<'_>) -> Outcome + 'static,
    ) -> Self {
        Self { is_static: true, ..Self::new(name, returns, doc, body) }
    }

    pub fn takes(mut self, name: &'static str, accepts: Type) -> Self {
        self.parameters.push(Parameter { name, accepts, default: None, detail: None });
        self
    }

    /// Adds a parameter that defaults to null.
    pub fn may_take(self, name: &'static str, accepts: Type) -> Self {
        self.takes(name, accepts | Type::NULL).last(|parameter| parameter.default = Some(Value::None))
    }

    pub fn takes_flag(self, name: &'static str, default: bool) -> Self {
        self.takes(name, Type::BOOL).last(|parameter| parameter.default = Some(Value::Scalar(default.into())))
    }

    /// Adds an array that defaults to an empty one.
    pub fn takes_entries(self, name: &'static str) -> Self {
        self.takes(name, Type::ARRAY).last(|parameter| parameter.default = Some(Value::Numbers(&[])))
    }

    /// Lets the last parameter also be any number of arguments of another type.
    pub fn or_any_number_of(self, item: Type) -> Self {
        Self { is_variadic: true, ..self.last(|parameter| parameter.accepts |= item) }
    }

    /// Details the parameter that was added last.
    pub fn of(self, detail: &'static str) -> Self {
        self.last(|parameter| parameter.detail = Some(detail))
    }

    pub fn returning(self, detail: &'static str) -> Self {
        Self { returns_detail: Some(detail), ..self }
    }

    fn last(mut self, change: impl FnOnce(&mut Parameter)) -> Self {
        change(self.parameters.last_mut().expect("a parameter"));
        self
    }

    pub fn required(&self) -> usize {
        self.parameters.iter().take_while(|parameter| parameter.default.is_none()).count()
            - usize::from(self.is_variadic)
    }
}

/// A PHP value, borrowed.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Null,
    Scalar(Scalar),
    /// Not necessarily UTF-8.
    Bytes(&'a [u8]),
    Array(PhpArray<'a>),
    Tensor(&'a Tensor),
    DType(DType),
    Precision(Precision),
    Handle(&'a dyn Any),
    Other,
}

impl<'a> Input<'a> {
    /// What a handle holds.
    pub fn held<T: Any>(self) -> talario::Result<&'a T> {
        let held = if let Self::Handle(held) = self { held.downcast_ref() } else { None };
        held.ok_or_else(|| talario_core::error!(Argument, "this is not a handle of the right kind"))
    }

    pub fn kind(self) -> Type {
        match self {
            Self::Null => Type::NULL,
            Self::Scalar(Scalar::Bool(_)) => Type::BOOL,
            Self::Scalar(Scalar::Int(_)) => Type::INT,
            Self::Scalar(_) => Type::FLOAT,
            Self::Bytes(_) => Type::STRING,
            Self::Array(_) => Type::ARRAY,
            Self::Tensor(_) => Type::TENSOR,
            Self::DType(_) => Type::DTYPE,
            Self::Precision(_) => Type::PRECISION,
            Self::Handle(_) => Type::HANDLE,
            Self::Other => Type::MIXED,
        }
    }

    pub fn kind_name(self) -> &'static str {
        self.kind().difference(Type::MIXED).names().next().unwrap_or("object")
    }
}

/// A value for PHP. It is built whole before Zend allocates anything, since that can bail out.
pub enum Reply {
    Null,
    This,
    Scalar(Scalar),
    Bytes(Vec<u8>),
    DType(DType),
    Precision(Precision),
    Shape(Shape),
    Tensor(Tensor),
    Tensors(Tensors),
    /// An iterator over a tensor's rows.
    Rows(Tensor),
    Nested(Shape, Elements),
    List(Vec<Reply>),
    Map(Vec<(&'static str, Reply)>),
    /// A map whose keys come from outside. As in any PHP array, one that looks like an integer becomes one.
    Entries(Vec<(String, Reply)>),
    /// Any Rust value, which lives as long as the object that PHP is given for it.
    Handle(Rc<dyn Any>),
    Php(Owned),
}

impl Reply {
    pub fn handle(held: impl Any) -> Self {
        Self::Handle(Rc::new(held))
    }
}

macro_rules! reply_from {
    ($($source:ty => $convert:expr,)+) => {$(
        impl From<$source> for Reply {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )+};
}

reply_from! {
    () => |()| Reply::Null,
    bool => |flag| Reply::Scalar(Scalar::Bool(flag)),
    usize => |count| Reply::Scalar(Scalar::Int(count as i64)),
    u64 => |count| Reply::Scalar(Scalar::Int(count as i64)),
    String => |text: String| Reply::Bytes(text.into_bytes()),
    Tensor => Reply::Tensor,
}

pub enum Failure {
    Talario(Error),
    TypeError(Cow<'static, str>),
    /// PHP has an exception on its way already.
    Thrown,
    /// PHP hit a fatal error, and its unwinding goes on once the Rust values are dropped.
    Bailout,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Talario(error)
    }
}

pub type Fallible<T> = Result<T, Failure>;
pub type Outcome = Fallible<Reply>;

/// The outcome of a call into Talario.
pub fn reply(result: talario::Result<impl Into<Reply>>) -> Outcome {
    Ok(result?.into())
}
