//! The GLSL that is printed from talario-core's definitions, so that shaders compute exactly what the CPU does.

use std::cell::RefCell;

use heck::{ToShoutySnakeCase, ToSnakeCase};
use talario_core::kernel::{LANES, MAX_INSTRUCTIONS, MAX_OPERANDS, MAX_SCALARS, Op, REDUCE_CHUNK};
use talario_core::math::{Class, IntOp, Machine, Word, WordOp};

/// The constant ids below this are `pointwise.comp`'s own.
const FIRST_INSTRUCTION_ID: usize = 5;

/// The include files that have no source on disk, by name.
pub fn generated() -> [(&'static str, String); 2] {
    [("program.glsl", program()), ("word_ops.glsl", word_ops())]
}

fn program() -> String {
    let lines = 0..MAX_INSTRUCTIONS;
    let constants = lines
        .clone()
        .map(|line| format!("layout(constant_id = {}) const uint LINE_{line} = 0;\n", FIRST_INSTRUCTION_ID + line));
    let names: Vec<_> = lines.map(|line| format!("LINE_{line}")).collect();
    format!("{}#define PROGRAM uint[]({})\n", constants.collect::<String>(), names.join(", "))
}

fn word_ops() -> String {
    let limits = [
        ("MAX_INSTRUCTIONS", MAX_INSTRUCTIONS),
        ("MAX_OPERANDS", MAX_OPERANDS),
        ("MAX_SCALARS", MAX_SCALARS),
        ("LANES", LANES),
        ("REDUCE_CHUNK", REDUCE_CHUNK),
    ];
    let others = [
        ("OP_LOAD", Op::Load),
        ("OP_STORE", Op::Store),
        ("OP_SCALAR", Op::Scalar(Class::Word)),
        ("OP_INDEX", Op::Index),
        ("FIRST_INT_OP", Op::Int(IntOp::ALL[0])),
    ];
    let opcodes = (others.map(|(name, op)| (name.to_owned(), op)).into_iter())
        .chain(WordOp::ALL.iter().map(|&op| (format!("Word{op:?}").to_shouty_snake_case(), Op::Word(op))))
        .chain(IntOp::ALL.iter().map(|&op| (format!("Int{op:?}").to_shouty_snake_case(), Op::Int(op))));
    let constants = limits
        .map(|(name, value)| (name.to_owned(), value))
        .into_iter()
        .chain(opcodes.map(|(name, op)| (name, op.code().into())));
    let mut text: String = constants.map(|(name, value)| format!("const uint {name} = {value};\n")).collect();

    let mut cases = String::new();
    for &op in WordOp::ALL {
        let (name, arguments) = (format!("Word{op:?}").to_snake_case(), &["v0", "v1", "v2"][..op.arity()]);
        let lines = RefCell::new(vec![String::new(); 3]);
        let result = op.apply([0, 1, 2].map(|argument| Word::new(Printer(&lines), argument))).raw();
        let parameters: Vec<_> = arguments.iter().map(|argument| format!("uint {argument}")).collect();
        text += &format!(
            "\nuint {name}({}) {{\n{}    return v{result};\n}}\n",
            parameters.join(", "),
            lines.take().concat()
        );
        cases += &format!("    case {}: return {name}({});\n", name.to_uppercase(), arguments.join(", "));
    }
    text + &format!(
        "\nuint apply_word(uint op, uint v0, uint v1, uint v2) {{\n    switch (op) {{\n{cases}    }}\n    return 0;\n}}\n"
    )
}

/// A machine whose value `n` is the variable that line `n` declares.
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
