"""torchvision's side of loader.php. It makes the photos, and answers each request with the seconds for an image."""

import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL
import torch
import torchvision
from PIL import Image
from sklearn.datasets import load_sample_images
from torchvision import transforms as T

DEVICE, THREADS = sys.argv[1], int(sys.argv[2])
FOLDER = tempfile.TemporaryDirectory()
DIFFERENT, BATCH = 32, 32

FLOATS = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
CROP = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
RECIPES: dict[str, list[Any]] = {
    "train": [*CROP, *FLOATS],
    "strong": [*CROP, T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomRotation(15), *FLOATS, T.RandomErasing()],
    "evaluate": [T.Resize(256), T.CenterCrop(224), *FLOATS],
    "tiny": [T.RandomCrop(32, padding=4), T.RandomHorizontalFlip(), *FLOATS],
}


@cache
def photos(width: int, count: int) -> str:
    """Crops of scikit-learn's two photographs, with a camera's grain, as JPEGs. Links repeat them."""
    root, random, size = (
        Path(FOLDER.name, f"{width}x{count}"),
        np.random.default_rng(0),
        (width, max(32, width * 3 // 4)),
    )
    originals = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    for at in range(count):
        path = root / str(at % 2) / f"{at}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if at >= DIFFERENT:
            path.hardlink_to(root / str(at % 2) / f"{at % DIFFERENT}.jpg")
            continue
        pixels = np.array(originals[at % 2].resize(size, box=(4 * at, at, 4 * at + 500, at + 375)))
        grainy = (pixels + random.integers(-6, 7, (*pixels.shape[:2], 1))).clip(0, 255).astype(np.uint8)
        Image.fromarray(grainy).save(path, quality=90)
    return str(root)


@cache
def loader(recipe: str, width: int, count: int) -> Any:
    """Its workers are started before the timing, and kept."""
    images = torchvision.datasets.ImageFolder(photos(width, count), T.Compose(RECIPES[recipe]))
    batches = torch.utils.data.DataLoader(images, BATCH, shuffle=True, num_workers=THREADS, persistent_workers=True)
    epoch(batches)
    return batches


def epoch(batches: Any) -> None:
    for images, _ in batches:
        images.to(DEVICE)


def answer(request: str) -> object:
    if request == "describe":
        return f"torchvision {torchvision.__version__}, Pillow {PIL.__version__}, with {THREADS} workers"
    recipe, width, count = request.split()
    if recipe == "folder":
        return photos(int(width), int(count))
    batches, start = loader(recipe, int(width), int(count)), time.perf_counter()
    epoch(batches)
    return (time.perf_counter() - start) / int(count)


with FOLDER:
    for line in sys.stdin:
        print(answer(line.strip()), flush=True)
