//! Classes and methods as data.

use talario_autograd::registry::Value;

use crate::value::Outcome;
use crate::zend::Call;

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
