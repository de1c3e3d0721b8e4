//! Files of many blocks, in which a late row must have the same effect as an early one.

use talario_data::Cell;
use talario_io::read_table;

use crate::{file, options, read, read_numeric, read_with};

const ROWS: usize = 40_000;

/// The type and the first and last cells of each column, under one header and many rows that are alike.
fn ends(header: &str, row: &str, last: &str) -> String {
    let text = format!("{header}\n{}{last}\n", format!("{row}\n").repeat(ROWS));
    let [one, three] = [1, 3].map(|threads| read_with(&text, &options(|o| o.threads = threads)));
    assert!(one == three);
    let shorten = |column: &str| match (column.split_once('|'), column.rsplit_once('|')) {
        (Some((first, _)), Some((_, last))) => format!("{first}|{last}"),
        _ => column.to_owned(),
    };
    one.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_last_row_can_decide_a_type() {
    assert_eq!(ends("a,b", "10,+20", "1.5,007"), "a:float=10.0|1.5 b:string=+20|007");
    assert_eq!(ends("a,b", "10,0.5", "9007199254740993,NA"), "a:int=10|9007199254740993 b:float=0.5|");
    assert_eq!(ends("a\tb", "4.000\t1", "5.000\t1,5"), "a:int=4000|5000 b:float=1.0|1.5");
    assert_eq!(ends("a\tb", "4.000\t1", "5.000\t1.5"), "a:float=4.0|5.0 b:float=1.0|1.5");
    assert_eq!(ends("a;b", "0,5;1000", "1.234,5;2.000"), "a:float=0.5|1234.5 b:int=1000|2000");
}

#[test]
fn the_first_fault_is_reported_with_its_line() {
    let rows = "\"x\r\ny\",1\r\n\r\n".repeat(ROWS);
    let line = 3 * ROWS + 2;
    for (fault, expected) in [("z", " has 1 cell"), ("z,ten", ", column 'b': 'ten'"), ("\"z,1", ": a quote")] {
        let message = read_with(format!("a,b\r\n{rows}{fault}\r\n{rows}{fault}"), &options(|o| o.threads = 3));
        assert!(message.starts_with(&format!("File: line {line}{expected}")), "{message}");
    }
    let objects = "{\"a\":1}\n\n".repeat(ROWS);
    assert!(read(format!("{objects}{{\"a\":\"x\"}}")).starts_with(&format!("File: line {}, column", 2 * ROWS + 1)));
}

#[test]
fn blocks_end_between_rows_whatever_the_quotes() {
    let row = |row| format!("5\",  \"\n\"\"{}\n,\"\"\",{row}\n", "é".repeat(row % 7));
    let text = format!("a,b,c\n{}", (0..ROWS).map(row).collect::<String>());
    let frame = read_table(file(text), &options(|o| o.threads = 3)).unwrap();
    assert!(frame.column("a").unwrap().cells().all(|cell| cell == Cell::Text("5\"")));
    assert!(frame.column("c").unwrap().cells().eq((0..ROWS as i64).map(Cell::Int)));
}

#[test]
fn keys_may_come_late() {
    let text = format!("{}{{\"b\":true}}\n{}", "{\"a\":1}\n".repeat(ROWS), "{\"a\":1}\n".repeat(ROWS));
    let frame = read_table(file(text), &options(|o| o.threads = 3)).unwrap();
    assert_eq!(frame.rows(), 2 * ROWS + 1);
    assert_eq!(
        frame.columns().map(|(_, column)| column.cell(ROWS)).collect::<Vec<_>>(),
        [Cell::Missing, Cell::Bool(true)]
    );
}

#[test]
fn a_line_break_may_straddle_two_reads() {
    for padding in 65_528..65_536 {
        let text = format!("a{}\r\n1\r\n2\r\nx", " ".repeat(padding));
        assert!(read_numeric(text, &options(|_| ())).starts_with("File: line 4,"));
    }
}
