"""Polars's side of csv.php. It prints the seconds to read a file of floats, as float64 or float32, whichever is less."""

import sys
import time

import polars as pl


def time_read(path: str, schema: dict[str, pl.DataType]) -> float:
    start = time.perf_counter()
    frame = pl.read_csv(path, schema=schema)
    seconds = time.perf_counter() - start
    assert frame.height > 0
    return seconds


def main(path: str) -> None:
    # This first read starts the threads and warms the allocator.
    names = pl.read_csv(path).columns
    print(min(time_read(path, dict.fromkeys(names, kind)) for kind in (pl.Float64(), pl.Float32())))


main(sys.argv[1])
