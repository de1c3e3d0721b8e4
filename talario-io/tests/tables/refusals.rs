use talario_io::{TableOptions, read_idx, read_table};

use crate::{cpu, gzip, npy, options, read, read_with};

#[test]
fn faults_name_their_place_and_the_way_out() {
    for (text, expected) in [
        ("a,b\n1,2\n\n3\n4,5", "line 4 has 1 cell, and not 2"),
        ("a,b\r\n\"x\r\ny\",2\r\n3,4,5\r\n6,7", "line 4 has 3 cells, and not 2"),
        ("a\n1,5\n2,5", "line 2 has 2 cells, and not 1; correct its quotes or cells, or pass delimiter:"),
        ("a,b\n1,\"x\n2,y\n", "line 2: a quote is never closed"),
        ("a\n1\n\nten\n3", "line 4, column 'a': 'ten' is not an integer; correct it, or pass types: ['a' => 'string']"),
        ("a\n\"1,234\"", "line 2, column 'a': '1,234' may have decimals or thousands; pass decimal:"),
        ("a;b\n1.234;1", "line 2, column 'a': '1.234' may have decimals or thousands"),
        ("a\n500\n3.000", "line 3, column 'a': '3.000' may have decimals or thousands"),
        ("a\n03/04/2025", "line 2, column 'a': '03/04/2025' may start with the day or the month; pass dateFormat:"),
        ("a\n2025-02-27\n2025-02-28\n2025-02-30", "line 4, column 'a': '2025-02-30' is not a date"),
        ("a,b\n\"5 inch,1\n\"x\",2", "line 2: a quote is not closed at the end of its cell"),
        ("a\n1.5\n007", "line 3, column 'a': '007' would lose digits as a float"),
        ("a\n1.23457E+18\n1234567890123456789", "line 3, column 'a': '1234567890123456789' would lose digits"),
        ("a\n1.5\n2.5\n1e999", "line 4, column 'a': '1e999' is not a number"),
        ("a\n$5\n6\n7 €", "line 4, column 'a': '7 €' is not in $"),
        ("a,b\nx,1\ny,2\n\nTotal:,3", "line 5 has the totals of the rows above; remove it, or keep it with types:"),
        ("name,b\nx\0,1", "line 2 has a zero byte"),
        ("{\"a\":\"1,234\"}", "line 1, column 'a': '1,234' may have decimals or thousands"),
        ("{\"a\":1e999}", "line 1: the value of 'a' is past the range of floats"),
        ("{\"a\":1,\"a\":2}", "line 1: a row has the key 'a' twice"),
        ("\"a\":1,\"b\":2}\n{\"a\":1,\"b\":2}", "line 1: it is not one JSON object"),
        ("{\n  \"a\": 1\n}", "it is indented JSON"),
        (
            "a\n1\n2\n**",
            "line 4, column 'a': '**' is not an integer; correct it, or pass types: ['a' => 'string'], or missing: ['**']",
        ),
        ("a\n5%\n7%\n9", "line 4, column 'a': '9' has no % sign"),
        ("a\n5%\n$7", "line 3, column 'a': '$7' is not in %"),
        ("a\n65.548 €", "line 2, column 'a': '65.548 €' may have decimals or thousands"),
        ("a\n\"1,659 €\"", "line 2, column 'a': '1,659 €' may have decimals or thousands"),
        ("a\n13/04/99\n13/04/48", "line 3, column 'a': '13/04/48' may be in 1948 or 2048; pass yearsFrom:"),
        ("a\n3 Apr 30", "line 2, column 'a': '3 Apr 30' may be in 1930 or 2030"),
        ("a\n2024-11\n2024-12\n2024-13", "line 4, column 'a': '2024-13' is not a date"),
        (" \n", "it is empty"),
        ("{\"a\":1}\n\n{\"a\":2}\n{\"a\":\"x\"}", "line 4, column 'a': 'x' is not an integer"),
        ("{\"a\":1}\n{\"a\":[1]}", "line 2: the value of 'a' is nested"),
        ("{\"a\":1}\n{\"a\":", "line 2: it is not one JSON object"),
        ("[[1]]", "it is a JSON array of arrays"),
    ] {
        assert!(read(text).starts_with(&format!("File: {expected}")), "{text:?} gave {}", read(text));
    }
    assert!(read(b"\xd0\xcf\x11\xe0").starts_with("File: it is an xls workbook"));
    assert!(read(b"a\n\xc3\xa9\n\xe9\n").starts_with("File: line 3: it is not valid UTF-8; pass its encoding"));
}

#[test]
fn wrong_options_are_named() {
    for text in ["a\n1", "{\"a\":1}"] {
        let message = read_with(text, &options(|o| o.label = Some("b".into())));
        assert_eq!(message, "Argument: there is no column 'b'; the columns are ['a']");
    }
    assert!(read_with("a", &options(|o| o.encoding = Some("x".into()))).contains("no encoding 'x'"));
    assert!(read_with("a", &options(|o| o.delimiter = Some(b'"'))).contains("cannot be the delimiter"));
    assert!(read_with("a", &options(|o| o.conventions.years_from = Some(30))).contains("yearsFrom must be a year"));
    assert!(read_with("a", &options(|o| o.conventions.decimal = Some('x'))).contains("decimal must be"));
}

#[test]
fn limits_hold() {
    assert!(read("a,".repeat(100_002)).contains("limit of 100000 columns"));
    assert!(read(format!("a\n{}", "x".repeat((16 << 20) + 1))).contains("line 2: a cell is past the limit"));
    assert!(read(format!("{{\"a\":{}", "[".repeat(1 << 20))).starts_with("File: line 1"));
    assert!(read((0..5000).map(|key| format!("{{\"{key}\":1}}\n")).collect::<String>()).contains("distinct keys"));
    assert!(read(format!("a\n\"{}", "x\n".repeat(9 << 20))).contains("line 2: a cell is past the limit"));
    assert!(read(format!("{{\"a\":\"{}\"}}", "x".repeat((16 << 20) + 1))).contains("line 1: a cell of column 'a'"));
    assert!(read(format!("a,b\n1,2\n{}3,4", " ".repeat(65 << 20))).contains("line 3 is past the limit of 67108864"));
    assert!(read(npy("<f4", "False", "(1000000000, 2)", &[])).contains("truncated"));
    let bomb = [gzip("{\"a\":1}\n"), gzip(" ".repeat(1 << 20) + "\n").repeat(130)].concat();
    assert!(read(bomb).contains("expands past the limit"));
}

#[test]
fn only_regular_files_are_read() {
    let directory = tempfile::tempdir().unwrap();
    assert!(read_table(&directory, &TableOptions::default()).unwrap_err().to_string().ends_with("it is a directory"));
    assert!(read_idx(&directory, &cpu()).unwrap_err().to_string().ends_with("it is a directory"));
}
