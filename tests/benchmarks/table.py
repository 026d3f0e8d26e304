"""Renders pytest-benchmark's JSON as Markdown, beside it: `python table.py RESULTS.json`.

A benchmark's group is `feature: input`. Its `extra_info` has `who`, and may have the input's
`size`, our `limit_s` and `limit_bytes`, and on a peer the `target` for our speed over it.
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

MOST_GROWTH = 15
# Below these, timer and allocator noise would pass for growth.
LEAST_SECONDS, LEAST_BYTES = 1e-4, 20e6


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{value * 1000:.3g} ms"


def megabytes(value):
    return f"{value / 1e6:,.0f} MB" if value >= LEAST_BYTES else f"< {LEAST_BYTES / 1e6:.0f} MB"


def judged(text, met):
    return f"{text}: {'met' if met else '**not met**'}"


def growth(run, smaller, field, least):
    """The factor by which a cost grows for ten times the input."""
    if not smaller or min(run[field], smaller[field]) < least:
        return ""
    decades = math.log10(run["size"] / smaller["size"])
    factor = (run[field] / smaller[field]) ** (1 / decades)
    return f"{factor:.1f}x" if factor <= MOST_GROWTH else f"**{factor:.1f}x**"


def own_rows(ours):
    for run in ours:
        size = run.get("size", 0)
        alike = (other for other in ours if other["name"] == run["name"])
        smaller = [r for r in alike if 0 < r.get("size", 0) <= size / 3]
        previous = max(smaller, key=lambda r: r["size"], default=None)
        limits = [
            judged(show(run[limit]), run[field] < run[limit])
            for limit, field, show in (
                ("limit_s", "seconds", seconds),
                ("limit_bytes", "peak_bytes", megabytes),
            )
            if limit in run
        ]
        yield [
            run["name"],
            run["input"],
            seconds(run["seconds"]),
            megabytes(run["peak_bytes"]),
            growth(run, previous, "seconds", LEAST_SECONDS),
            growth(run, previous, "peak_bytes", LEAST_BYTES),
            "; ".join(limits),
        ]


def peer_rows(ours, peers):
    for run in ours:
        for peer in (peer for peer in peers if peer["group"] == run["group"]):
            ratio = peer["seconds"] / run["seconds"]
            target = peer.get(f"target_with_{run.get('backend')}", peer.get("target"))
            yield [
                run["name"],
                run["input"],
                seconds(run["seconds"]),
                peer["who"],
                seconds(peer["seconds"]),
                f"{ratio:.1f}x",
                judged(f"{target}x", ratio >= target) if target else "",
            ]


def render(results):
    runs = defaultdict(list)
    for benchmark in results["benchmarks"]:
        run = {"group": benchmark["group"], "seconds": benchmark["stats"]["min"]}
        run |= benchmark["extra_info"]
        feature, _, run["input"] = run["group"].partition(": ")
        run["name"] = feature + (f" ({run['backend']})" if "backend" in run else "")
        runs[run["who"] == "hipot"].append(run)
    ours = sorted(runs[True], key=lambda run: (run["name"], run.get("size", 0)))
    tables = {
        "Beside peers": (
            ["Feature", "Input", "Ours", "Peer", "Peer's time", "Ratio", "Target"],
            list(peer_rows(ours, runs[False])),
        ),
        "Time, memory and growth": (
            ["Feature", "Input", "Time", "Peak memory", "Time per 10x", "Memory per 10x", "Limit"],
            list(own_rows(ours)),
        ),
    }
    machine = results["machine_info"]
    cpu = machine["cpu"]
    hardware = f"{cpu['count']} cores of {cpu.get('brand_raw', machine['machine'])}"
    blocks = [f"Measured on {hardware}, {machine['system']}, Python {machine['python_version']}."]
    for title, (columns, rows) in tables.items():
        if rows:
            blocks += [f"## {title}", tabulate(rows, columns, "github", disable_numparse=True)]
    return "\n\n".join(blocks)


if __name__ == "__main__":
    source = Path(sys.argv[1])
    markdown = render(json.loads(source.read_text()))
    source.with_suffix(".md").write_text(markdown + "\n")
    print(markdown)
