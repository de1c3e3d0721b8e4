//! Safetensors files that are damaged or unusual. The PHP tests cover round trips and PyTorch's own files.

use talario::{DType, ErrorKind, Result, Tensor, device, safetensors};

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

fn entry(dtype: &str, shape: &str, start: usize, end: usize) -> String {
    format!(r#"{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{start},{end}]}}"#)
}

fn single(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    file(&format!(r#"{{"x":{}}}"#, entry(dtype, shape, 0, data.len())), data)
}

/// Loads a file by copying and by mapping, which must agree.
fn load(contents: &[u8]) -> Result<Vec<(String, Tensor)>> {
    let (file, cpu) = (tempfile::NamedTempFile::new().unwrap(), device("cpu")?);
    std::fs::write(&file, contents).unwrap();
    #[expect(unsafe_code)]
    // SAFETY: the file is this test's own, and is only removed.
    let mapped = unsafe { safetensors::map(&file, &cpu) };
    let copied = safetensors::load(&file, &cpu);
    let outcome = |loaded: &Result<Vec<(String, Tensor)>>| match loaded {
        Ok(tensors) => {
            Ok(tensors.iter().map(|(_, tensor)| tensor.copy().unwrap().to_bytes().unwrap()).collect::<Vec<_>>())
        }
        Err(error) => Err(error.to_string()),
    };
    assert_eq!(outcome(&mapped), outcome(&copied));
    copied
}

#[track_caller]
fn assert_refused(contents: &[u8], cause: &str) {
    let error = load(contents).unwrap_err();
    assert!(error.kind() == ErrorKind::File && error.to_string().contains(cause), "{error}");
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let whole = single("F32", "[2]", &[0; 8]);
    (0..whole.len()).for_each(|len| assert_refused(&whole[..len], "truncated"));
    assert_refused(&[&whole[..], b"\r\n"].concat(), "goes on for 2 bytes after its last tensor");
}

#[test]
fn other_formats_are_named() {
    assert_refused(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer");
    assert_refused(b"PK\x03\x04\0\0\x08\x08\0\0\0\0", "zip archive, as torch.save writes");
    assert_refused(b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "pickle");
    assert_refused(b"<!DOCTYPE html>", "HTML");
    assert_refused(b"epoch,loss\n", r#"it starts with "epoch,loss\n""#);
}

#[test]
fn a_corrupt_header_is_explained() {
    let pair = |name: &str, start, end| {
        file(&format!(r#"{{"x":{},"{name}":{}}}"#, entry("U8", "[2]", 0, 2), entry("U8", "[2]", start, end)), &[0; 4])
    };
    assert_refused(&[&u64::MAX.to_le_bytes()[..], br#"{"x":"#].concat(), "claims 18446744073709551615 bytes");
    assert_refused(&file("{\"x\":", &[]), "its header is corrupt: EOF");
    assert_refused(&file("[]", &[]), "expected an object");
    assert_refused(&file(&format!("{{\"x\":{}}}", "[".repeat(100_000)), &[]), "its header is corrupt");
    assert_refused(&file(r#"{"__metadata__":{"epoch":3}}"#, &[]), r#"in "__metadata__": invalid type: integer `3`"#);
    assert_refused(&single("F31", "[1]", &[0; 4]), r#"in "x": unknown variant `F31`"#);
    assert_refused(&single("F32", "[-1]", &[0; 4]), "integer `-1`");
    assert_refused(&single("F32", "[2]", &[0; 4]), "bytes 0 to 4 are not the size of F32 [2]");
    assert_refused(&single("U8", "[4294967296,4294967296]", &[]), "are not the size of U8");
    assert_refused(&pair("x", 2, 4), r#"the name "x" appears twice"#);
    assert_refused(&pair("y", 1, 3), "overlap or leave a gap");
    assert_refused(&pair("y", 4, 2), "bytes 4 to 2");
}

#[test]
fn what_a_tensor_cannot_hold_is_refused() {
    assert_refused(
        &single("U64", "[]", &u64::MAX.to_le_bytes()),
        r#""x": the value 18446744073709551615 does not fit"#,
    );
    assert_refused(&single("BOOL", "[2]", &[1, 2]), "byte 1 is 2");
    assert_refused(&single("C64", "[]", &[0; 8]), "its type, C64, is not supported");
    assert_refused(&single("U8", "[1,1,1,1,1,1,1,1,1]", &[0]), "9 dimensions");
    assert_refused(&single("U8", "[0,4294967296]", &[]), "past the limit");
}

#[test]
fn a_header_may_have_any_padding_and_null_metadata() -> Result<()> {
    for padding in 0..8 {
        let header = format!(r#"{{"__metadata__":null,"x":{}}}{:padding$}"#, entry("F32", "[]", 0, 4), "");
        assert_eq!(load(&file(&header, &1.5f32.to_le_bytes()))?[0].1.item::<f32>()?, 1.5);
    }
    Ok(())
}

#[test]
fn a_long_tensor_is_converted_whole() -> Result<()> {
    let stored: Vec<u8> = (-20_000..20_000i16).flat_map(i16::to_le_bytes).collect();
    assert_eq!(load(&single("I16", "[40000]", &stored))?[0].1.to_vec::<i64>()?, Vec::from_iter(-20_000..20_000));
    Ok(())
}

#[test]
fn the_8_bit_floats_with_one_zero_have_their_stated_ranges() -> Result<()> {
    for (dtype, least, most) in [("F8_E4M3FNUZ", 1.0 / 1024.0, 240.0), ("F8_E5M2FNUZ", 1.0 / 131_072.0, 57_344.0)] {
        let values = load(&single(dtype, "[5]", &[0, 1, 0x40, 0xff, 0x80]))?[0].1.to_vec::<f32>()?;
        assert_eq!(values[..4], [0.0, least, 1.0, -most]);
        assert!(values[4].is_nan());
    }
    Ok(())
}

#[test]
fn a_name_cannot_be_saved_twice() -> Result<()> {
    let (folder, x) = (tempfile::tempdir().unwrap(), Tensor::from_bytes(&[1], 1, DType::UInt8, &device("cpu")?)?);
    let error = safetensors::save(folder.path().join("twice"), &[("x", x.clone()), ("x", x)], &[]).unwrap_err();
    assert_eq!(error.to_string(), r#"the name "x" is given twice"#);
    Ok(())
}
