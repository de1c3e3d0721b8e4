"""PyTorch's side of compare.php. It reads "WORKLOAD MODE", and answers with the seconds for each step.

The modes are eager, graph (a replayed CUDA graph), bfloat16 (that under autocast) and, for a GEMM, OpenBLAS. With the
mode memory, the answer is in bytes. It is 0 if that peer is not installed.
"""

import ctypes
import math
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from ctypes.util import find_library
from itertools import accumulate, pairwise

import torch
from torch import nn
from torch.profiler import profile

Step = Callable[[], object]

DEVICE, THREADS, SECONDS_PER_RUN = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
OPENBLAS = find_library("openblas")


def mlp(inputs: int, first: int, second: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, classes)
    )


def cnn(first: int, second: int, hidden: int) -> nn.Module:
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))

    head = [nn.Flatten(), nn.Linear(49 * second, hidden), nn.ReLU(), nn.Linear(hidden, 10)]
    return nn.Sequential(block(1, first), block(first, second), *head)


def mobile(first: int, second: int) -> nn.Module:
    def block(inputs: int, stride: int) -> nn.Module:
        depthwise = nn.Conv2d(inputs, inputs, 3, stride=stride, padding=1, groups=inputs)
        return nn.Sequential(depthwise, nn.ReLU(), nn.Conv2d(inputs, second, 1), nn.ReLU())

    stem = [nn.Conv2d(1, first, 3, padding=1), nn.ReLU()]
    return nn.Sequential(*stem, block(first, 2), block(second, 1), nn.Flatten(), nn.Linear(196 * second, 10))


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs, 3, 1)
        self.body = nn.Sequential(first, nn.ReLU(inplace=True), second)
        self.shortcut = nn.Identity() if inputs == outputs else convolution(inputs, outputs, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet(classes: int) -> nn.Module:
    stem = [convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    blocks = [Residual(*pair) for pair in pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512])]
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, classes))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.projection = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.qkv(x).chunk(3, -1)
        query, key, value = (part.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Gpt(nn.Module):
    def __init__(self, width: int, depth: int = 4, heads: int = 4, vocabulary: int = 256, context: int = 128) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        blocks = (Block(width, heads) for _ in range(depth))
        self.body = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, vocabulary))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.body(self.tokens(ids) + self.positions(torch.arange(ids.size(1), device=DEVICE))).flatten(0, 1)


# How to build each, its widths, the shape of its batch, and its classes.
WORKLOADS: dict[str, tuple[Callable[..., nn.Module], list[int], list[int], int]] = {
    "tabular": (mlp, [32, 64, 64, 2], [32, 32], 2),
    "tabular-odd": (mlp, [29, 70, 50, 3], [27, 29], 3),
    "mlp": (mlp, [784, 256, 128, 10], [128, 784], 10),
    "mlp-odd": (mlp, [777, 250, 130, 11], [99, 777], 11),
    "cnn": (cnn, [32, 64, 128], [128, 1, 28, 28], 10),
    "cnn-odd": (cnn, [30, 62, 130], [99, 1, 28, 28], 10),
    "mobile": (mobile, [32, 64], [128, 1, 28, 28], 10),
    "gpt": (Gpt, [256], [16, 128], 256),
    "gpt-odd": (Gpt, [244], [15, 111], 256),
    "gpt2": (Gpt, [768, 12, 12, 50304, 1024], [8, 1024], 50304),
    "resnet": (resnet, [1000], [64, 3, 224, 224], 1000),
    "wide": (mlp, [4096, 4096, 4096, 1000], [2048, 4096], 1000),
}


def training(model: nn.Module, batches: list[torch.Tensor], classes: int, mode: str) -> Step:
    model, graph = model.to(DEVICE), mode != "eager"
    labelled = [
        (x.to(DEVICE), torch.randint(classes, [len(x) if x.is_floating_point() else x.numel()], device=DEVICE))
        for x in batches
    ]
    optimizer = torch.optim.Adam(model.parameters(), fused=graph or None, capturable=graph)
    precision = torch.autocast(DEVICE, torch.bfloat16, cache_enabled=False) if mode == "bfloat16" else nullcontext()

    def step() -> None:
        for samples, labels in labelled:
            optimizer.zero_grad()
            with precision:
                loss = nn.functional.cross_entropy(model(samples), labels)
            loss.backward()
            optimizer.step()

    return captured(step) if graph else step


def captured(step: Step) -> Step:
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    # The graph uses the tensors that `step` holds, so that has to stay alive.
    return lambda: (step, graph.replay())


def gemm(size: int, mode: str) -> Step:
    a, b, product = (torch.randn(size, size, device=DEVICE) for _ in range(3))
    if mode == "OpenBLAS":
        blas, row_major, as_it_is = ctypes.CDLL(OPENBLAS), 101, 111
        blas.openblas_set_num_threads(THREADS)
        left, right, result = ((ctypes.c_void_p(matrix.data_ptr()), size) for matrix in (a, b, product))
        arguments = (size, size, size, ctypes.c_float(1), *left, *right, ctypes.c_float(0), *result)
        return lambda: (a, b, product, blas.cblas_sgemm(row_major, as_it_is, as_it_is, *arguments))

    return waited_for(lambda: torch.matmul(a, b, out=product))


def waited_for(work: Step) -> Step:
    def step() -> None:
        work()
        synchronize()

    return step


def workload(name: str, mode: str) -> Step:
    if name == "gemv":
        row, weight = torch.randn(1, 768, device=DEVICE), torch.randn(3072, 768, device=DEVICE)
        return waited_for(lambda: nn.functional.linear(row, weight))
    if name.startswith("gemm"):
        return gemm(int(name.removeprefix("gemm")), mode)
    model, _, counts = name.partition("@")
    build, widths, (rows, *shape), classes = WORKLOADS[model]
    sizes = [[int(count or rows), *shape] for count in counts.split("+")]
    batches = [torch.randint(classes, size) if build is Gpt else torch.randn(size) for size in sizes]
    return training(build(*widths), batches, classes, mode)


def peak_bytes(name: str) -> int:
    """The most memory that tensors take in an eager step, once the optimizer has its state."""
    with profile(profile_memory=True) as recording:
        step = workload(name, "eager")
        step()
        step()
    changes = [event for event in recording.profiler.kineto_results.events() if event.name() == "[memory]"]
    own = [event for event in changes if event.device_type().name == DEVICE.upper()]
    return max(accumulate(event.nbytes() for event in sorted(own, key=lambda event: event.start_ns())))


def synchronize() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def time_steps(step: Step, steps: int) -> float:
    synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    synchronize()
    return (time.perf_counter() - start) / steps


def answer(request: str) -> object:
    if request == "describe":
        hardware = torch.cuda.get_device_name() if DEVICE == "cuda" else torch.backends.cpu.get_cpu_capability()
        return f"PyTorch {torch.__version__} on {hardware}, {torch.get_num_threads()} threads"
    name, mode = request.split()
    if mode == "memory":
        return peak_bytes(name)
    if mode == "OpenBLAS" and not OPENBLAS:
        return 0
    step = workload(name, mode)
    time_steps(step, 2)
    return time_steps(step, math.ceil(SECONDS_PER_RUN / time_steps(step, 3)))


# Talario flushes subnormals. Without this, they would slow PyTorch down as a model memorises its batch.
torch.set_flush_denormal(True)
torch.set_num_threads(THREADS)
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True
if __name__ == "__main__":
    for line in sys.stdin:
        print(answer(line.strip()), flush=True)
