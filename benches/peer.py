"""PyTorch's side of compare.php: it reads "WORKLOAD eager|graph" and answers with the seconds for each step."""

import math
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

Step = Callable[[], object]

DEVICE, THREADS, SECONDS_PER_RUN = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])


def mlp(inputs: int, first: int, second: int, classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, classes)
    )


def cnn() -> nn.Module:
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))

    return nn.Sequential(block(1, 32), block(32, 64), nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10))


def training(model: nn.Module, batch: list[int], classes: int, graph: bool) -> Step:
    model.to(DEVICE)
    samples, labels = torch.randn(batch, device=DEVICE), torch.randint(classes, batch[:1], device=DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), fused=graph or None, capturable=graph)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(samples), labels).backward()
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


def gemm(size: int) -> Step:
    a, b, product = (torch.randn(size, size, device=DEVICE) for _ in range(3))

    def step() -> None:
        torch.matmul(a, b, out=product)
        synchronize()

    return step


def workload(name: str, graph: bool) -> Step:
    if name.startswith("gemm"):
        return gemm(int(name.removeprefix("gemm")))
    build, batch, classes = {
        "tabular": (lambda: mlp(32, 64, 64, 2), [32, 32], 2),
        "mlp": (lambda: mlp(784, 256, 128, 10), [128, 784], 10),
        "cnn": (cnn, [128, 1, 28, 28], 10),
        "wide": (lambda: mlp(4096, 4096, 4096, 1000), [2048, 4096], 1000),
    }[name]
    return training(build(), batch, classes, graph)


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
    step = workload(name, mode == "graph")
    time_steps(step, 5)
    return time_steps(step, math.ceil(SECONDS_PER_RUN / time_steps(step, 10)))


# Talario flushes subnormals. Without this, they would slow PyTorch down as a model memorises its batch.
torch.set_flush_denormal(True)
torch.set_num_threads(THREADS)
torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True
for line in sys.stdin:
    print(answer(line.strip()), flush=True)
