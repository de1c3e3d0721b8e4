"""PyTorch's side of ops.php. It reads [op, arguments, backward] as JSON, and answers with the seconds for each call."""

import json
import math
import re
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

DEVICE, THREADS, SECONDS_PER_TURN = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])


def argument(notation: Any, backward: bool) -> Any:
    if isinstance(notation, list):
        return [argument(one, backward) for one in notation]
    parts = isinstance(notation, str) and re.match(r"([fcnlbi])(\d*):(.+)", notation)
    if not parts:
        return notation
    shape = [int(size) for size in parts[3].split("x")]
    if parts[1] == "i":
        return torch.randint(int(parts[2]), shape)
    if parts[1] == "n":
        return torch.randn(shape, requires_grad=backward)
    if parts[1] == "l":
        return (torch.rand(shape) + 1).requires_grad_(backward)
    return torch.rand(shape) > 0.5 if parts[1] == "b" else torch.rand(shape, requires_grad=backward and parts[1] == "f")


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for one in value for tensor in tensors_in(one)]
    return [value] if isinstance(value, torch.Tensor) else []


def sparse_step(name: str, ids: torch.Tensor, table: torch.Tensor) -> Callable[[], None]:
    optimizer = getattr(torch.optim, name)([table])

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.embedding(ids, table, sparse=True).square().sum().backward()
        optimizer.step()
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    return step


@lru_cache(maxsize=1)
def op_step(request: str) -> Callable[[], None]:
    op, notation, backward = json.loads(request)
    name = re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), op.removeprefix("F."))
    arguments = argument(notation, backward)
    if op.startswith("optim."):
        return sparse_step(op.removeprefix("optim."), *arguments)
    is_method = isinstance(arguments[0], torch.Tensor) and hasattr(torch.Tensor, name)
    call = getattr(torch.nn.functional if op.startswith("F.") else torch.Tensor if is_method else torch, name)
    gradient = torch.ones(tensors_in(call(*arguments))[0].shape) if backward else None

    def step() -> None:
        results = [result.contiguous() for result in tensors_in(call(*arguments))]
        if gradient is not None:
            results[0].backward(gradient)
            for tensor in tensors_in(arguments):
                tensor.grad = None
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    return step


def time_steps(step: Callable[[], None], steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) / steps


def answer(request: str) -> object:
    if request == "describe":
        return f"PyTorch {torch.__version__} on {DEVICE}, {torch.get_num_threads()} threads"
    step = op_step(request)
    return time_steps(step, math.ceil(SECONDS_PER_TURN / time_steps(step, 2)))


torch.set_flush_denormal(True)
torch.sparse.check_sparse_tensor_invariants.disable()
torch.set_num_threads(THREADS)
if DEVICE == "cuda":
    torch.set_default_device(DEVICE)
    torch.backends.cudnn.allow_tf32 = False
for line in sys.stdin:
    print(answer(line.strip()), flush=True)
