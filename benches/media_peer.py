"""The workloads of media.php in ONNX Runtime and in PyTorch. It reads requests, and answers each in a line."""

import io
import math
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soundfile
import torch
import transformers
from PIL import Image

DEVICE, THREADS, SECONDS_PER_RUN = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])

FIXTURES = Path(__file__).parent.parent / "php/tests/fixtures"
FOLDER = tempfile.TemporaryDirectory()

VIEWERS: dict[str, tuple[str, Any]] = {
    "vit": ("google/vit-base-patch16-224", transformers.AutoModelForImageClassification),
    "dinov2": ("facebook/dinov2-small", transformers.AutoModel),
}

Step = Callable[[], Any]


@cache
def photo() -> str:
    path = f"{FOLDER.name}/photo.jpg"
    Image.open(FIXTURES / "published/images/plain.png").convert("RGB").resize((640, 480)).save(path)
    return path


@cache
def recording(repeats: int) -> str:
    """Each repeat is quieter or louder, and has its own pause, so that the model writes them all down."""
    path, (speech, rate) = f"{FOLDER.name}/{repeats}.wav", soundfile.read(FIXTURES / "media/recordings/speech.mp3")
    parts = [np.pad(speech * (1 - at % 5 / 10), (0, at % 5 * rate // 10)) for at in range(repeats)]
    soundfile.write(path, np.concatenate(parts), rate)
    return path


@cache
def exported(task: str) -> Any:
    name, kind = VIEWERS[task]
    model, file = kind.from_pretrained(name, attn_implementation="eager"), io.BytesIO()
    pixels, axes = torch.zeros(2, 3, 224, 224), {"pixels": {0: "images"}}
    torch.onnx.export(model, (pixels,), file, input_names=["pixels"], dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type, unused-ignore]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(file.getvalue(), options, providers=["CPUExecutionProvider"])


def viewer(task: str, mode: str, count: int) -> Step:
    name, kind = VIEWERS[task]
    processor = transformers.AutoImageProcessor.from_pretrained(name, use_fast=True)

    def pixels() -> Any:
        return processor([Image.open(photo()) for _ in range(count)], return_tensors="pt").pixel_values

    if mode == "ONNX":
        return lambda: exported(task).run(None, {"pixels": pixels().numpy()})
    model = kind.from_pretrained(name).to(DEVICE)
    return lambda: model(pixels().to(DEVICE))[-1].cpu()


def listener(task: str, repeats: int, beams: int = 1) -> Step:
    size, language = ("tiny", None) if task == "detect" else (task, "en")
    processor = transformers.WhisperProcessor.from_pretrained(f"openai/whisper-{size}")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(f"openai/whisper-{size}").to(DEVICE)

    def step() -> Any:
        samples, rate = soundfile.read(recording(repeats), dtype="float32")
        whole = {"truncation": False, "padding": "longest"} if len(samples) > 30 * rate else {}
        features = processor(samples, sampling_rate=rate, return_tensors="pt", **whole).input_features.to(DEVICE)
        return processor.decode(
            model.generate(features, language=language, num_beams=beams, return_timestamps=bool(whole))[0]
        )

    return step


@cache
def workload(task: str, mode: str, *sizes: int) -> tuple[Step, int]:
    """A warm step, and how many of them make a run."""
    step = viewer(task, mode, *sizes) if task in VIEWERS else listener(task, *sizes)
    return step, math.ceil(SECONDS_PER_RUN / min(timeit.repeat(step, number=1, repeat=2)))


def answer(request: str) -> object:
    if request == "describe":
        versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
        return f"{versions}, ONNX Runtime {onnxruntime.__version__}, on {DEVICE} with {THREADS} threads"
    name, mode = request.split()
    task, _, numbers = name.partition("@")
    sizes = [int(size) for size in (numbers or "1").split("x")]
    if mode == "file":
        return photo() if task in VIEWERS else recording(sizes[0])
    if mode == "ONNX" and (DEVICE != "cpu" or task not in VIEWERS):
        return 0
    step, steps = workload(task, mode, *sizes)
    return timeit.timeit(step, number=steps) / steps


torch.set_grad_enabled(False)
torch.set_num_threads(THREADS)
torch.backends.cudnn.allow_tf32 = False
transformers.logging.set_verbosity_error()
with FOLDER:
    for line in sys.stdin:
        print(answer(line.strip()), flush=True)
