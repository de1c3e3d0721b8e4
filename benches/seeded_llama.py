"""Writes a Llama of 1.1 billion seeded weights as GGUF, for language.php. It needs numpy and gguf.

seeded_llama.py FOLDER [LAYERS]
"""

import string
import sys
from pathlib import Path

import gguf
import numpy as np

WIDTH, INNER, HEADS, GROUPS, VOCABULARY = 2048, 8192, 32, 8, 32_000

# Each matrix repeats this many seeded rows, which is far quicker than drawing and quantising all of them.
ROWS = 251


def add_vocabulary(writer: gguf.GGUFWriter) -> None:
    """Bytes and one-letter words, and then tokens that only fill it up."""
    words = ["▁", *(f"▁{letter}" for letter in string.ascii_lowercase)]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *words]
    tokens += [f"▁w{number}" for number in range(len(tokens), VOCABULARY)]
    types = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * VOCABULARY)
    writer.add_token_types(types + [gguf.TokenType.NORMAL] * (VOCABULARY - len(types)))


def shapes(layers: int) -> dict[str, tuple[int, ...]]:
    keys = WIDTH // HEADS * GROUPS
    block = {"attn_norm": (WIDTH,), "attn_q": (WIDTH, WIDTH), "attn_k": (keys, WIDTH), "attn_v": (keys, WIDTH)}
    block |= {"attn_output": (WIDTH, WIDTH), "ffn_norm": (WIDTH,), "ffn_gate": (INNER, WIDTH)}
    block |= {"ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
    blocks = {f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()}
    return {"token_embd": (VOCABULARY, WIDTH), **blocks, "output_norm": (WIDTH,), "output": (VOCABULARY, WIDTH)}


def write(path: Path, kind: gguf.GGMLQuantizationType, layers: int) -> None:
    writer, random = gguf.GGUFWriter(path, "llama"), np.random.default_rng(1)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind.name}"])
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_block_count(layers)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(GROUPS)
    writer.add_layer_norm_rms_eps(1e-5)
    add_vocabulary(writer)
    seeded = {size: gguf.quantize(random.normal(0, size**-0.5, (ROWS, size)), kind) for size in [WIDTH, INNER]}
    for name, shape in shapes(layers).items():
        if len(shape) == 1:
            writer.add_tensor(f"{name}.weight", np.ones(shape, np.float32))
        else:
            writer.add_tensor(f"{name}.weight", seeded[shape[1]][random.integers(ROWS, size=shape[0])], raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    for name in ["F16", "Q4_0"]:
        path = Path(sys.argv[1], f"seeded-llama-{name}.gguf")
        write(path, gguf.GGMLQuantizationType[name], int(sys.argv[2]) if len(sys.argv) > 2 else 16)
        print(path)
