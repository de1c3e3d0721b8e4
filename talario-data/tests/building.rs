//! Tables from rows, and columns from text.

use talario_core::Result;
use talario_data::Cell::{Bool, Float, Int, Missing, Text};
use talario_data::{Cell, Column, ColumnType, Conventions, DataFrame, FrameBuilder, parse_column};

fn frame(cells: &[Cell<'_>], types: &[(String, ColumnType)], label: Option<&str>) -> Result<DataFrame> {
    let mut builder = FrameBuilder::new(types, label, Conventions::default());
    cells.iter().try_for_each(|&cell| builder.push_row([("a", cell)]))?;
    builder.finish()
}

fn assert_column(cells: &[Cell<'_>], label: Option<&str>, expected: &[Cell<'_>]) {
    assert_eq!(self::cells(frame(cells, &[], label).unwrap().column("a").unwrap()), expected);
}

fn cells(column: &Column) -> Vec<Cell<'_>> {
    column.cells().collect()
}

#[test]
fn keys_come_in_any_order_or_not_at_all() {
    let mut builder = FrameBuilder::new(&[], None, Conventions::default());
    builder.push_row([("a", Int(1))]).unwrap();
    builder.push_row([("b", Text("x")), ("a", Int(2))]).unwrap();
    builder.push_row([]).unwrap();
    let frame = builder.finish().unwrap();
    assert_eq!(cells(frame.column("a").unwrap()), [Int(1), Int(2), Missing]);
    assert_eq!(cells(frame.column("b").unwrap()), [Missing, Text("x"), Missing]);
}

#[test]
fn numbers_mix_with_their_strings() {
    assert_column(&[Int(1), Float(2.5), Text("1.234")], None, &[Float(1.0), Float(2.5), Float(1.234)]);
    assert_column(&[Int(1), Text(" 2"), Text("")], None, &[Int(1), Int(2), Missing]);
    assert_column(&[Int(1), Text("007")], None, &[Text("1"), Text("007")]);
    assert_column(&[Int(i64::MIN)], None, &[Text("-9223372036854775808")]);
    let error = frame(&[Int(1), Int(2), Text("x")], &[], None).unwrap_err();
    assert!(error.to_string().starts_with("row 3, column 'a': 'x' is not an integer"));
}

#[test]
fn labels_keep_their_type() {
    for labels in [[Text("1"), Text("0")], [Text("yes"), Text("NA")], [Int(1), Int(0)], [Bool(true), Bool(false)]] {
        assert_column(&labels, Some("a"), &labels);
    }
    assert_column(&[Text("1"), Text("2.5")], Some("a"), &[Float(1.0), Float(2.5)]);
}

#[test]
fn declared_types_convert_or_name_the_row() {
    let declared = |given, kind| frame(given, &[("a".into(), kind)], None).unwrap().column("a").unwrap().clone();
    assert_eq!(cells(&declared(&[Int(1), Text("0")], ColumnType::Bool)), [Bool(true), Bool(false)]);
    assert_eq!(cells(&declared(&[Bool(true), Int(2), Int(3)], ColumnType::Float)), [1.0, 2.0, 3.0].map(Float));
    assert_eq!(declared(&[], ColumnType::Date).kind(), ColumnType::Date);

    let text = declared(&[Text("007"), Text("NA"), Text("2.5")], ColumnType::Text);
    let parse = |kind| parse_column("a", &text, kind, &Conventions::default());
    assert_eq!(cells(&parse(ColumnType::Float).unwrap()), [Float(7.0), Missing, Float(2.5)]);
    assert_eq!(parse(ColumnType::Int).unwrap_err().to_string(), "row 3, column 'a': '2.5' is not an integer");
}
