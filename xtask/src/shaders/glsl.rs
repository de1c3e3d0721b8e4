//! The GLSL that is printed from talario-core's definitions, so that shaders compute exactly what the CPU does.

use std::cell::RefCell;

use heck::ToSnakeCase;
use talario_core::kernel::{
    ATTENTION_TILE, FIRST_RUN, LANES, MAX_OPERANDS, MAX_SCALARS, Op, REDUCE_CHUNK, ReduceOp, SCAN_CHUNK,
};
use talario_core::math::{Class, IntOp, Machine, Word, WordOp};

/// The include files that have no source on disk, by name.
pub fn generated() -> [(&'static str, String); 2] {
    [("instructions.glsl", instructions()), ("word_ops.glsl", word_ops())]
}

/// Each op that computes, with its name in GLSL.
fn computing_ops() -> impl Iterator<Item = (String, Op)> {
    let words = WordOp::ALL.iter().map(|&op| (format!("Word{op:?}"), Op::Word(op)));
    words
        .chain(IntOp::ALL.iter().map(|&op| (format!("Int{op:?}"), Op::Int(op))))
        .map(|(name, op)| (name.to_snake_case(), op))
}

fn instructions() -> String {
    let mut text = String::new();
    let moves = [("load", Op::Load), ("store", Op::Store), ("scalar", Op::Scalar(Class::Word)), ("index", Op::Index)];
    let mut calls = moves.map(|(name, op)| (op.code(), format!("run_{name}"))).to_vec();
    for op in [ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Max, ReduceOp::Min] {
        let (name, (word, identity)) = (format!("run_fold_{op:?}").to_lowercase(), op.on_floats());
        let (word, identity) = (Op::Word(word).code(), identity.to_bits());
        text += &format!("INSTRUCTION({name}) {{ return fold({word}, {identity:#x}u, element, uint(a)); }}\n");
        calls.push((Op::Fold(op).code(), name));
    }
    for (name, op) in computing_ops() {
        let arguments = |count, kind| ["a", "b", "c"].map(|value| format!("{kind}({value})"))[..count].join(", ");
        let value = match op {
            Op::Word(op) => format!("{name}({})", arguments(op.arity(), "uint")),
            _ => format!("apply_int({}, {})", name.to_uppercase(), arguments(3, "int64_t")),
        };
        text += &format!("INSTRUCTION(run_{name}) {{ return uint64_t({value}); }}\n");
        calls.push((op.code(), format!("run_{name}")));
    }
    // The backend finds an opcode's function by its place here.
    calls.sort();
    let calls: String = calls.into_iter().map(|(_, name)| format!("    {name}(0u, 0u, 0ul, 0ul, 0ul);\n")).collect();
    text + &format!("void run_program() {{\n{calls}}}\n")
}

fn word_ops() -> String {
    let limits = [
        ("MAX_OPERANDS", MAX_OPERANDS),
        ("MAX_SCALARS", MAX_SCALARS),
        ("FIRST_INT_OP", Op::Int(IntOp::ALL[0]).code().into()),
        ("LANES", LANES),
        ("REDUCE_CHUNK", REDUCE_CHUNK),
        ("SCAN_CHUNK", SCAN_CHUNK),
        ("FIRST_RUN", FIRST_RUN),
        ("ATTENTION_TILE", ATTENTION_TILE),
    ];
    let opcodes = computing_ops().map(|(name, op)| (name.to_uppercase(), usize::from(op.code())));
    let constants = limits.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(opcodes);
    let mut text: String = constants.map(|(name, value)| format!("const uint {name} = {value};\n")).collect();

    for (name, op) in computing_ops() {
        let Op::Word(op) = op else { continue };
        let lines = RefCell::new(vec![String::new(); 3]);
        let result = op.apply([0, 1, 2].map(|argument| Word::new(Printer(&lines), argument))).raw();
        let parameters = ["uint v0", "uint v1", "uint v2"][..op.arity()].join(", ");
        text += &format!("\nuint {name}({parameters}) {{\n{}    return v{result};\n}}\n", lines.take().concat());
    }
    text
}

/// A `Machine` that prints each operation as a line of GLSL. Its value `n` is the variable that line `n` declares.
#[derive(Clone, Copy)]
struct Printer<'a>(&'a RefCell<Vec<String>>);

impl Printer<'_> {
    fn declare(self, glsl_type: &str, value: String) -> usize {
        let mut lines = self.0.borrow_mut();
        let name = lines.len();
        lines.push(format!("    {glsl_type} v{name} = {value};\n"));
        name
    }
}

macro_rules! print_as {
    ($($method:ident($($argument:ident: $kind:ty),+) -> $glsl_type:ident = $value:literal;)+) => {$(
        fn $method(self, $($argument: $kind),+) -> usize {
            self.declare(stringify!($glsl_type), format!($value, $($argument),+))
        }
    )+};
}

impl Machine for Printer<'_> {
    type Bits = usize;
    type Mask = usize;

    print_as! {
        constant(bits: u32) -> uint = "{:#x}u";
        select(mask: usize, a: usize, b: usize) -> uint = "v{} ? v{} : v{}";
        add(a: usize, b: usize) -> uint = "float_add(v{}, v{})";
        sub(a: usize, b: usize) -> uint = "float_sub(v{}, v{})";
        mul(a: usize, b: usize) -> uint = "float_mul(v{}, v{})";
        div(a: usize, b: usize) -> uint = "float_div(v{}, v{})";
        sqrt(a: usize) -> uint = "float_sqrt(v{})";
        fma(a: usize, b: usize, c: usize) -> uint = "float_fma(v{}, v{}, v{})";
        equal(a: usize, b: usize) -> bool = "F(v{}) == F(v{})";
        less(a: usize, b: usize) -> bool = "F(v{}) < F(v{})";
        less_equal(a: usize, b: usize) -> bool = "F(v{}) <= F(v{})";
        and(a: usize, b: usize) -> uint = "v{} & v{}";
        or(a: usize, b: usize) -> uint = "v{} | v{}";
        xor(a: usize, b: usize) -> uint = "v{} ^ v{}";
        shift_left(a: usize, by: u32) -> uint = "v{} << {}";
        shift_right(a: usize, by: u32) -> uint = "v{} >> {}";
        wrapping_add(a: usize, b: usize) -> uint = "v{} + v{}";
        wrapping_sub(a: usize, b: usize) -> uint = "v{} - v{}";
        unsigned_less(a: usize, b: usize) -> bool = "v{} < v{}";
    }
}
