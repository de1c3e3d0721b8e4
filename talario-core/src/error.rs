use std::fmt;

/// The result of anything in Talario that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument has a value that the op does not take.
    Argument,
    /// Shapes do not fit together, or a size is past a limit.
    Shape,
    /// A tensor has the wrong dtype.
    DType,
    /// An index, a label or a dimension is out of range.
    Index,
    /// A device is missing or lost, or tensors are on different devices.
    Device,
    /// A device has too little memory.
    Memory,
    /// Gradients cannot be computed as asked.
    Autograd,
    /// A file cannot be read, or is not in the expected format.
    File,
    /// A bug in Talario.
    Internal,
}

/// A failure, with a message that names the op and the values at fault.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    op: Option<&'static str>,
    /// Whether an earlier op caused it. It then keeps that op's name, and not that of the op that reports it.
    deferred: bool,
}

impl Error {
    #[doc(hidden)]
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), op: None, deferred: false }))
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Names the op. Ops are built from other ops, so the outermost one, which the user called, wins.
    #[doc(hidden)]
    #[cold]
    pub fn in_op(mut self, op: &'static str) -> Self {
        if !self.0.deferred {
            self.0.op = Some(op);
        }
        self
    }

    pub(crate) fn deferred_from(mut self, op: &'static str) -> Self {
        self.0.op = Some(op);
        self.0.deferred = true;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.op {
            Some(op) => write!(f, "{op}: {}", self.0.message),
            None => f.write_str(&self.0.message),
        }
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] of the named kind from a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($error)+);
        }
    };
}
