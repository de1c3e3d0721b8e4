//! What is refused, and a seeded fuzz test of the header and of the tokenizer that it describes.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use talario_core::limits::set_memory_limit;
use talario_core::{ErrorKind, Scalar};

use super::*;

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn key(name: &str, kind: u32, value: &[u8]) -> Vec<u8> {
    [&text(name), &kind.to_le_bytes()[..], value].concat()
}

fn list(name: &str, kind: u32, items: Vec<Vec<u8>>) -> Vec<u8> {
    key(name, 9, &[&kind.to_le_bytes()[..], &(items.len() as u64).to_le_bytes(), &items.concat()].concat())
}

fn tensor(name: &str, sizes: &[u64], kind: u32, offset: u64) -> Vec<u8> {
    let rank = (sizes.len() as u32).to_le_bytes();
    let sizes: Vec<_> = sizes.iter().flat_map(|size| size.to_le_bytes()).collect();
    [&text(name), &rank[..], &sizes, &kind.to_le_bytes(), &offset.to_le_bytes()].concat()
}

/// Its data is the bytes from 0 to 99.
fn file(keys: &[Vec<u8>], tensors: &[Vec<u8>]) -> Vec<u8> {
    let counts = [tensors.len(), keys.len()].map(|count| (count as u64).to_le_bytes()).concat();
    let mut bytes = [b"GGUF\x03\0\0\0", &counts[..], &keys.concat(), &tensors.concat()].concat();
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    bytes.extend(0..100);
    bytes
}

/// A vocabulary of either kind, 6 floats, and 2 rows of Q8_0.
fn sample(model: &str) -> Vec<u8> {
    let tokens = ["<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "ba", "<0x21>"];
    let keys = [
        key("general.alignment", 4, &32_u32.to_le_bytes()),
        key("tokenizer.ggml.model", 8, &text(model)),
        key("tokenizer.ggml.pre", 8, &text("gpt-2")),
        key("tokenizer.ggml.bos_token_id", 10, &1_u64.to_le_bytes()),
        key("tokenizer.ggml.add_bos_token", 7, &[1]),
        list("tokenizer.ggml.tokens", 8, tokens.map(text).into()),
        list("tokenizer.ggml.merges", 8, vec![text("b a"), text("a b")]),
        list("tokenizer.ggml.token_type", 0, [2, 3, 3, 1, 1, 1, 1, 1, 6].map(|kind| vec![kind]).into()),
        list("tokenizer.ggml.scores", 6, vec![(-1_f32).to_le_bytes().into(); 9]),
    ];
    file(&keys, &[tensor("floats", &[3, 2], 0, 0), tensor("blocks", &[32, 2], 8, 32)])
}

fn open(bytes: &[u8]) -> Result<Gguf> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Gguf::open(&file)
}

fn cpu() -> Device {
    Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()))
}

#[test]
fn a_file_gives_its_keys_and_tensors() {
    let gguf = open(&sample("llama")).unwrap();
    assert_eq!(gguf.get("tokenizer.ggml.add_bos_token"), Some(&Value::Scalar(Scalar::Bool(true))));
    assert_eq!(gguf.get("tokenizer.ggml.scores"), Some(&Value::Numbers(vec![-1.0; 9])));
    assert_eq!(gguf.formats().collect::<Vec<_>>(), [("floats", None), ("blocks", Some(BlockFormat::Q8_0))]);
    assert_eq!(gguf.shapes().map(|(_, shape)| shape.to_vec()).collect::<Vec<_>>(), [[2, 3], [2, 32]]);
    let tensors = gguf.load(&cpu()).unwrap();
    assert_eq!([&tensors[0].1.shape()[..], &tensors[1].1.shape()[..]], [[2, 3], [2, 34]]);
    assert_eq!(tensors[1].1.to_vec::<u8>().unwrap(), (32..100).collect::<Vec<_>>());
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let whole = sample("llama");
    for len in 4..whole.len() {
        let error = open(&whole[..len]).err().unwrap();
        assert!(error.kind() == ErrorKind::File && error.to_string().contains("truncated"), "{len}: {error}");
    }
}

#[test]
fn a_fault_is_named_before_memory_is_taken() {
    set_memory_limit(1 << 16);
    let with_tensor = |sizes: &[u64], kind, offset| file(&[], &[tensor("a", sizes, kind, offset)]);
    let with_list =
        |kind: u32, len: u64| file(&[key("k", 9, &[&kind.to_le_bytes()[..], &len.to_le_bytes()].concat())], &[]);
    let cases = [
        (b"version https://git-lfs".to_vec(), "not a GGUF file: it starts with \"version https://git-lfs\""),
        (b"GGUF\x01\0\0\0".to_vec(), "its version of GGUF, 1, is not supported"),
        (b"GGUF\0\0\0\x03".to_vec(), "big-endian"),
        ([&b"GGUF\x03\0\0\0"[..], &[0xff; 16]].concat(), "claims 18446744073709551615 tensors"),
        (file(&[key("k", 8, &(1_u64 << 25).to_le_bytes())], &[]), "the key \"k\": it is truncated or corrupt"),
        (file(&[key("k", 8, &[&1_u64.to_le_bytes()[..], &[0xff]].concat())], &[]), "is not UTF-8"),
        (file(&[key("k", 13, &[])], &[]), "no type of value with the number 13"),
        (file(&[key("k", 0, &[1]), key("k", 0, &[2])], &[]), "the key \"k\" twice"),
        (file(&[key("general.alignment", 0, &[24])], &[]), "must be a power of two, not 24"),
        (with_list(8, 1 << 21), "truncated or corrupt"),
        (with_list(6, 1 << 40), "claims 1099511627776 items"),
        (with_list(9, 1), "a list of lists"),
        (with_tensor(&[1; 5], 0, 0), "it has 5 dimensions"),
        (with_tensor(&[1 << 32, 1 << 32], 0, 0), "the tensor \"a\""),
        (with_tensor(&[1 << 14, 1 << 14], 0, 0), "should take 1073741824 bytes, but only 100 are there"),
        (with_tensor(&[1], 0, u64::MAX - 31), "truncated"),
        (with_tensor(&[1], 0, 4), "not aligned"),
        (with_tensor(&[33], 8, 0), "33"),
        (with_tensor(&[256], 23, 0), "its type, IQ4_XS, is not supported; it may be F32, F16, BF16, Q4_0"),
        (with_tensor(&[1], 99, 0), "its type, number 99,"),
        (file(&[], &[tensor("a", &[9], 0, 0), tensor("b", &[1], 0, 32)]), "\"b\" overlaps"),
        (file(&[], &[tensor("a", &[1], 0, 0), tensor("a", &[1], 0, 32)]), "the tensor \"a\" twice"),
    ];
    for (bytes, expected) in cases {
        let error = open(&bytes).err().unwrap();
        assert!(error.kind() == ErrorKind::File && error.to_string().contains(expected), "{expected}: {error}");
    }
}

#[cfg(feature = "tokenizers")]
fn encode(gguf: &Gguf) -> Result<Vec<u32>> {
    let vocabulary = crate::text::GgufVocabulary::of(gguf)?;
    vocabulary.end_ids()?;
    Ok(vocabulary.tokenizer()?.encode("aba</s>ba!", None, true, None)?.ids)
}

#[cfg(feature = "tokenizers")]
#[test]
fn of_equal_scores_the_leftmost_pair_is_joined_and_of_merges_the_first() {
    assert_eq!(encode(&open(&sample("llama")).unwrap()).unwrap(), [1, 3, 6, 4, 2, 3, 7, 8]);
    assert_eq!(encode(&open(&sample("gpt2")).unwrap()).unwrap(), [1, 4, 7, 2, 7]);
}

/// Bytes that are likely to matter in a length, a type or an offset.
fn patch() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        (0..14_u8).prop_map(|byte| vec![byte]),
        (0..64_u32, 0..3_u64).prop_map(|(bit, less)| (1_u64 << bit).wrapping_sub(less).to_le_bytes().to_vec()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The memory limit makes it an error of another kind if a damaged length is believed.
    #[test]
    fn a_damaged_file_loads_or_is_an_error_of_the_file(
        model in prop_oneof![Just("llama"), Just("gpt2")],
        damage in prop::collection::vec((any::<Index>(), patch(), 0..8_usize), 1..4),
    ) {
        set_memory_limit(1 << 20);
        let mut bytes = sample(model);
        for (place, patch, way) in damage {
            let at = place.index(bytes.len() - 100);
            let removed = if way == 0 { 1 } else { patch.len() };
            bytes.splice(at..at + removed, patch);
        }
        let outcome = open(&bytes).and_then(|gguf| {
            gguf.load(&cpu())?;
            #[cfg(feature = "tokenizers")]
            encode(&gguf)?;
            Ok(())
        });
        prop_assert!(outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::File), "{outcome:?}");
    }
}
