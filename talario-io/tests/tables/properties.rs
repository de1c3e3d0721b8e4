use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use talario_core::ErrorKind;
use talario_data::{Cell, ColumnType};
use talario_io::{read_idx, read_npy, read_numeric_table, read_table};

use crate::{cpu, file, gzip, npy, options, read, read_numeric, read_with, shown};

const TOKENS: &[&str] = &[
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    "\r",
    "\"",
    "\"\"",
    "0",
    "12",
    "345",
    ".",
    "-",
    "e",
    "NA",
    "x",
    "é",
    "€",
    "true",
    "2025-04-03",
    "3/4/25",
    ":",
    "}",
    "[",
    "\\",
    "NaN",
];

fn whole_files() -> Vec<Vec<u8>> {
    vec![
        "Title\na;b;c\n\"é\n\";1.234,5;3 Apr 2025 1:05 PM\nNA;2;2025-04-03T10:00+02:00\n".into(),
        "a,b\n1.5,2\n-3e2,4\n".into(),
        "{\"a\":1,\"b\":\"\\u00e9\"}\n{\"b\":null,\"c\":1.5e3}\n".into(),
        npy("<i2", "True", "(2, 3)", &[1; 12]),
        b"\0\0\x0b\x02\0\0\0\x01\0\0\0\x03abcdef".into(),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_is_an_error_and_never_a_panic(
        edits in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\"\n\r,;.-:09 "[..])]), 0..4),
        cut in proptest::option::of(any::<Index>()),
    ) {
        let damaged = |mut bytes: Vec<u8>| {
            edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            bytes.truncate(cut.map_or(bytes.len(), |cut| cut.index(bytes.len())));
            bytes
        };
        for bytes in whole_files().into_iter().flat_map(|whole| [damaged(gzip(&whole)), damaged(whole)]) {
            read_numeric(&bytes, &options(|_| ()));
            let file = file(bytes);
            let errors = [read_table(&file, &options(|_| ())).err(), read_npy(&file, &cpu()).err(), read_idx(&file, &cpu()).err()];
            prop_assert!(errors.iter().flatten().all(|error| error.kind() == ErrorKind::File), "{errors:?}");
        }
    }

    #[test]
    fn any_mix_of_tokens_is_read_or_refused(
        start in select(&["", "a,b\n", "sep=;\n", "{\"a\":", "{\"a\":1}\n{"][..]),
        tokens in vec(select(TOKENS), 0..30),
        delimiter in proptest::option::of(select(&b", \t.e-"[..])),
    ) {
        let (file, options) = (file(start.to_owned() + &tokens.concat()), options(|o| o.delimiter = delimiter));
        let errors = [read_table(&file, &options).err(), read_numeric_table(&file, &options, &cpu()).err()];
        prop_assert!(errors.iter().flatten().all(|error| error.kind() == ErrorKind::File), "{errors:?}");
    }

    #[test]
    fn any_shape_is_read_or_refused(
        sizes in vec(select(&[0u32, 1, 2, 3, 100_001, 1 << 31, u32::MAX][..]), 0..4),
        kind in select(&[(0x08, "|u1"), (0x0b, ">i2"), (0x0e, "<f8"), (0x09, "|b1")][..]),
        order in select(&["True", "False"][..]),
        elements in vec(any::<u8>(), 0..20),
    ) {
        let shape = format!("({})", sizes.iter().map(|size| format!("{size},")).collect::<String>());
        let stored: Vec<_> = sizes.iter().flat_map(|size| size.to_be_bytes()).collect();
        let idx = file([&[0, 0, kind.0, sizes.len() as u8], &stored[..], &elements].concat());
        let npy = file(npy(kind.1, order, &shape, &elements));
        let table = read_numeric_table(&npy, &options(|_| ()), &cpu());
        let errors = [read_idx(&idx, &cpu()).err(), read_npy(&npy, &cpu()).err(), table.err()];
        prop_assert!(errors.iter().flatten().all(|error| error.kind() == ErrorKind::File), "{errors:?}");
    }

    /// Padding that only the general reader strips keeps a cell off the fast path for plain numbers.
    #[test]
    fn plain_numbers_are_read_as_their_spelling_is(
        rows in vec(["-?[0-9]{1,2}([.,][0-9]{1,3})?|NA", "[-+]?[1-9]([.,e][0-9]{3})?", "[0-9]{15,17}|0[.,]5"], 1..5),
        delimiter in select(&[";", "\t"][..]),
    ) {
        let text = |padding: &str| {
            let first = ["1", "1", "1"].map(str::to_owned);
            let line = |row: &[String; 3]| row.join(&format!("{padding}{delimiter}")) + padding + "\n";
            ["x", "y", "z\n"].join(delimiter) + &[first].iter().chain(&rows).map(line).collect::<String>()
        };
        prop_assert_eq!(read(text("")), read(text("\u{a0}")));
    }

    #[test]
    fn what_is_written_is_read(
        rows in vec((-i64::MAX.., -1e30..1e30f64, any::<bool>(), "x[a-zé,;\t\"\n ]{0,6}z"), 1..20),
        delimiter in select(&[",", ";", "\t"][..]),
    ) {
        let line = |(int, float, truth, text): &(i64, f64, bool, String)| {
            format!("{int}#{float:e}#{truth}#\"{}\"\n", text.replace('"', "\"\""))
        };
        let text = format!("i#f#b#t\n{}", rows.iter().map(line).collect::<String>()).replace('#', delimiter);
        let frame = read_table(file(text), &options(|_| ())).unwrap();
        prop_assert_eq!(frame.rows(), rows.len());
        for (row, (int, float, truth, text)) in rows.iter().enumerate() {
            let cells: Vec<_> = frame.columns().map(|(_, column)| column.cell(row)).collect();
            prop_assert_eq!(cells, [Cell::Int(*int), Cell::Float(*float), Cell::Bool(*truth), Cell::Text(text)]);
        }
    }

    #[test]
    fn tensors_agree_with_the_frame(
        rows in vec(["[-+ ]?[0-9]{1,2}([.,][0-9]{1,3})?", "[0-9]([.e][0-9])? ?"], 1..4),
        delimiter in select(&[",", ";", "\t"][..]),
        threads in select(&[1usize, 3][..]),
    ) {
        let lines: Vec<_> = rows.iter().map(|row| row.join(delimiter)).collect();
        let text = format!("x{delimiter}y\n{}", lines.join("\n"));
        let options = options(|o| (o.label, o.threads) = (Some("y".into()), threads));
        let expected = match read_table(file(&text), &options) {
            Ok(frame) if frame.columns().all(|(_, column)| column.kind() != ColumnType::Text) => {
                let [x, y] = ["x", "y"].map(|name| frame.column(name).unwrap());
                let floats = |cell: Cell<'_>| cell.number().unwrap() as f32;
                let labels: Vec<_> = y.cells().map(|cell| match cell {
                    Cell::Int(label) => label.to_string(),
                    _ => format!("{:?}", floats(cell)),
                }).collect();
                format!("[\"x\"] {:?} [{}]", x.cells().map(floats).collect::<Vec<_>>(), labels.join(", "))
            }
            Ok(_) => read_with(&text, &options),
            error => shown(error),
        };
        prop_assert_eq!(read_numeric(&text, &options), expected);
    }
}
