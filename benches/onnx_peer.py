"""The workloads of onnx.php in ONNX Runtime. It reads requests, and answers each in a line."""

import contextlib
import math
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

THREADS, SECONDS_PER_RUN = int(sys.argv[2]), float(sys.argv[3])

PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}

# An export takes longer than its benchmark, so it is kept.
EXPORTS = Path(__file__).parents[1] / "target" / "onnx"


def export_forest(path: Path) -> None:
    import skl2onnx
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier

    rows, labels = load_digits(return_X_y=True)
    forest = RandomForestClassifier(random_state=0).fit(rows, labels)
    path.write_bytes(skl2onnx.to_onnx(forest, rows[:1].astype("f"), options={"zipmap": False}).SerializeToString())


def export_network(model: str, path: Path) -> None:
    """The weights are seeded. Batch normalisations get statistics, without which the outputs would vanish."""
    import torch
    from torchvision import models

    torch.manual_seed(0)
    sample, axes = torch.from_numpy(inputs(model, 4)["input"]), {"input": {0: "batch"}}
    if model == "lstm":
        network = calibrated = torch.nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True)
    elif model == "ssdlite":
        network = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=4)
        calibrated = torch.nn.Sequential(network.backbone)
        calibrated.register_forward_hook(lambda _, __, features: network.head(list(features.values())))
        axes = {}
    else:
        name = {"mobilenet": "mobilenet_v3_large", "efficientnet": "efficientnet_b0"}.get(model, model)
        network = calibrated = models.get_model(name)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    calibrated(sample * 2 - 1 if model == "ssdlite" else sample)
    torch.onnx.export(network.eval(), (sample[:1],), path, input_names=["input"], dynamic_axes=axes, dynamo=False)


def model_path(model: str) -> str:
    if model in PUBLISHED:
        return str(hf_hub_download(*PUBLISHED[model]))
    path = EXPORTS / f"{model}.onnx"
    if not path.exists():
        with contextlib.redirect_stdout(sys.stderr):
            export_forest(path) if model == "forest" else export_network(model, path)
    return str(path)


def inputs(model: str, batch: int, length: int = 50) -> dict[str, Any]:
    random = np.random.default_rng(batch)
    ids = random.integers(10, 60, (batch, length))
    if model.startswith("minilm"):
        return {"input_ids": 100 * ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    if model == "piper":
        # The first and the last scale are those of the noise.
        return {"input": ids, "input_lengths": np.full(batch, length), "scales": np.array([0, 1, 0], "f")}
    if model == "forest":
        return {"X": random.integers(17, size=(batch, 64)).astype("f")}
    shape = {"lstm": (length, 128), "ssdlite": (3, 320, 320)}.get(model, (3, 224, 224))
    return {"input": random.random((batch, *shape), np.float32)}


@cache
def workload(name: str) -> tuple[Any, dict[str, Any], str]:
    """The session, its inputs, and the paths of the model and of a file with those and the first output of floats."""
    model, _, sizes = name.partition("@")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 3
    path, feeds = model_path(model), inputs(model, *map(int, sizes.split("x")))
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    recorded = EXPORTS / f"{name}.safetensors"
    name = next(output.name for output in session.get_outputs() if output.type == "tensor(float)")
    save_file(feeds | {name: session.run([name], feeds)[0]}, recorded)
    return session, feeds, f"{path}\t{recorded}"


def answer(request: str) -> object:
    if request == "describe":
        return f"ONNX Runtime {onnxruntime.__version__}, on the CPU with {THREADS} threads"
    name, question = request.split()
    session, feeds, files = workload(name)
    if question == "files":
        return files

    def time_steps(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            session.run(None, feeds)
        return (time.perf_counter() - start) / steps

    once = time_steps(1)
    return once if once > SECONDS_PER_RUN else time_steps(math.ceil(SECONDS_PER_RUN / once))


EXPORTS.mkdir(parents=True, exist_ok=True)
for line in sys.stdin:
    print(answer(line.strip()), flush=True)
