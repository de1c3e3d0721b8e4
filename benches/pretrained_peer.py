"""The workloads of pretrained.php in ONNX Runtime and in PyTorch. It reads requests, and answers each in a line."""

import io
import math
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

DEVICE, THREADS, SECONDS_PER_RUN = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET = "timm/resnet18.a1_in1k"
WRITERS = {"distilgpt2": "distilbert/distilgpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
ENCODERS = {
    "minilm": MINILM,
    "modernbert": "ibm-granite/granite-embedding-small-english-r2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "roberta": "sentence-transformers/all-distilroberta-v1",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
TASKS = {
    "answer": "distilbert/distilbert-base-cased-distilled-squad",
    "bart": "facebook/bart-large-cnn",
    "classify": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "entities": "dslim/bert-base-NER",
    "flan": "google/flan-t5-small",
    "rerank": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "t5": "google-t5/t5-small",
    "zeroshot": "facebook/bart-large-mnli",
}

# An export takes longer than its benchmark, so it is kept.
EXPORTS = Path(__file__).parents[1] / "target" / "onnx"

Step = Callable[[], Any]


def session(model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def words(count: int, tokens: int, least: int | None = None) -> list[str]:
    lengths = [tokens - at * (tokens - (least or tokens)) // max(1, count - 1) for at in reversed(range(count))]
    return [" ".join(["word"] * (length - 2)) for length in lengths]


@cache
def onnx_encoder(name: str, mode: str) -> Any:
    if name == MINILM:
        stem = "model_quantized" if mode == "int8" else "model"
        return session(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{stem}.onnx"))
    path = EXPORTS / f"{Path(name).name}.onnx"
    if not path.exists():
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
        ids, names, file = torch.full((2, 200), 9), ["input_ids", "attention_mask"], io.BytesIO()
        axes = {key: {0: "texts", 1: "tokens"} for key in names}
        torch.onnx.export(model, (ids, torch.ones_like(ids)), file, input_names=names, dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type, unused-ignore]
        EXPORTS.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.getbuffer())
    return session(str(path))


def encoder(name: str, mode: str, count: int, tokens: int = 16, least: int | None = None) -> Step:
    texts = words(count, tokens, least)
    if mode == "PyTorch":
        model = SentenceTransformer(name, device=DEVICE).float()
        return lambda: model.encode(texts)
    network = onnx_encoder(name, mode)
    names = [own.name for own in network.get_inputs()]
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.no_truncation()

    def step() -> Any:
        encoded = tokenizer.encode_batch(texts)
        ids, mask = np.array([one.ids for one in encoded]), np.array([one.attention_mask for one in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = network.run(None, {key: inputs[key] for key in names})[0]
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return step


def text_task(task: str, count: int, tokens: int, length: int = 32, beams: int = 1) -> Step:
    """The pipeline for answers needs transformers 4."""
    name, texts = TASKS[task], words(count, tokens)
    pipelines: dict[str, tuple[str, dict[str, Any]]] = {
        "answer": ("question-answering", {"question": "Which word?", "context": texts[0]}),
        "classify": ("text-classification", {"inputs": texts, "batch_size": 32}),
        "entities": ("token-classification", {"inputs": texts, "aggregation_strategy": "first", "batch_size": 32}),
        "zeroshot": (
            "zero-shot-classification",
            {"sequences": texts, "candidate_labels": ["billing", "delivery", "returns"], "batch_size": 32},
        ),
    }
    if task == "rerank":
        reranker = CrossEncoder(name, device=DEVICE)
        return lambda: reranker.rank("Which word?", texts)
    if task in pipelines:
        kind, arguments = pipelines[task]
        pipeline = transformers.pipeline(kind, name, device=DEVICE)
        return lambda: pipeline(**arguments)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).to(DEVICE)
    search = {"min_new_tokens": length, "max_new_tokens": length, "num_beams": beams}
    return lambda: tokenizer.decode(model.generate(**tokenizer(texts[0], return_tensors="pt").to(DEVICE), **search)[0])


def resnet18(mode: str, count: int) -> Step:
    source = "local-dir" if Path(RESNET).is_dir() else "hf-hub"
    model = timm.create_model(f"{source}:{RESNET}", pretrained=True).eval().to(DEVICE)
    pixels = torch.randn(count, 3, 224, 224, device=DEVICE)
    if mode == "PyTorch":
        return lambda: model(pixels).cpu()
    exported = io.BytesIO()
    torch.onnx.export(model, (pixels,), exported, input_names=["pixels"], dynamo=False)  # type: ignore[arg-type, unused-ignore]
    network, inputs = session(exported.getvalue()), {"pixels": pixels.numpy()}
    return lambda: network.run(None, inputs)


def writer(name: str, tokens: int) -> Step:
    """In the published type, which is bfloat16 for SmolLM2, or in float32 if that is faster."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer("PHP is", return_tensors="pt").to(DEVICE)

    def in_type(dtype: Any) -> Step:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(DEVICE)
        lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
        return lambda: tokenizer.decode(model.generate(**prompt, **lengths, do_sample=False)[0])

    return min(map(in_type, ["auto", torch.float32]), key=lambda step: min(time_steps(step, 1), time_steps(step, 1)))


def time_steps(step: Step, steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) / steps


@cache
def workload(name: str, mode: str) -> Step:
    model, _, sizes = name.partition("@")
    numbers = [int(size) for size in (sizes or "1").split("x")]
    if model in WRITERS:
        step = writer(WRITERS[model], *numbers)
    elif model in TASKS:
        step = text_task(model, *numbers)
    elif model == "minilm8":
        step = encoder(MINILM, "int8", *numbers)
    else:
        step = encoder(ENCODERS[model], mode, *numbers) if model in ENCODERS else resnet18(mode, *numbers)
    time_steps(step, 2)
    return step


def answer(request: str) -> object:
    if request == "describe":
        versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
        return f"{versions}, ONNX Runtime {onnxruntime.__version__}, on {DEVICE} with {THREADS} threads"
    name, mode = request.split()
    if mode == "ONNX" and (DEVICE != "cpu" or name.partition("@")[0] in WRITERS | TASKS):
        return 0
    if mode == "PyTorch" and name.startswith("minilm8@"):
        return 0
    step = workload(name, mode)
    once = time_steps(step, 1)
    return once if once > SECONDS_PER_RUN else time_steps(step, math.ceil(SECONDS_PER_RUN / once))


torch.set_grad_enabled(False)
torch.set_num_threads(THREADS)
torch.backends.cudnn.allow_tf32 = False
transformers.logging.set_verbosity_error()
for line in sys.stdin:
    print(answer(line.strip()), flush=True)
