"""Polars's side of tables.php. It answers each line: `make ROWS`, `rows CASE` or `time CASE`.

Polars is left free to give its rows in any order, which is its fastest way.
"""

import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import polars as pl

Cases = dict[str, Callable[[], pl.DataFrame]]


def make(rows: int, folder: str) -> Cases:
    """1,000 stores, 10,000 products, and a customer with a random 60-bit id for every ten rows."""
    random = np.random.default_rng(1)
    keys = {
        "store": pl.Series(np.arange(1000)),
        "customer": pl.Series(random.integers(1 << 60, size=rows // 10)),
        "product": pl.Series([f"product {at}" for at in range(10_000)]),
    }
    columns = {name: values.gather(random.integers(len(values), size=rows)) for name, values in keys.items()}
    sales = pl.DataFrame(columns | {"price": random.random(rows), "items": random.integers(100, size=rows)})
    sales.write_parquet(f"{folder}/sales.parquet", compression="snappy")
    others = {}
    for name, values in keys.items():
        known = values.sample(fraction=0.9, shuffle=True, seed=1)
        others[name] = pl.DataFrame({name: known, "x": random.random(len(known)), "y": random.random(len(known))})
        others[name].write_parquet(f"{folder}/{name}s.parquet")

    def join(key: str, how: str = "inner") -> pl.DataFrame:
        return sales.select(key, "price", "items").join(others[key], key, how)

    totals = {"total": pl.sum("price"), "mean": pl.mean("items")}
    spread = {"std": pl.std("price"), "max": pl.max("price"), "count": pl.count("items")}
    return {
        "group-few": lambda: sales.group_by("store").agg(**totals),
        "group-many": lambda: sales.group_by("customer").agg(**totals),
        "group-text": lambda: sales.group_by("product").agg(**totals),
        "group-pair": lambda: sales.group_by("store", "items").agg(**totals),
        "group-spread": lambda: sales.group_by("store").agg(**spread),
        "group-median": lambda: sales.group_by("store").agg(pl.median("price")),
        "join-few": lambda: join("store", "left"),
        "join-many": lambda: join("customer"),
        "join-text": lambda: join("product"),
    }


def main(folder: str) -> None:
    cases: Cases = {}
    for line in sys.stdin:
        request, subject = line.split()
        if request == "make":
            cases = make(int(subject), folder)
            print(folder, flush=True)
        else:
            start = time.perf_counter()
            rows = cases[subject]().height
            print(rows if request == "rows" else time.perf_counter() - start, flush=True)


with tempfile.TemporaryDirectory() as scratch:
    main(scratch)
