"""The GPU's ceilings against their limits, against cuBLAS, and against themselves."""

import re
import shutil
import subprocess
from statistics import median

from harness import Bench, Json, rate

LEAST_SHARES = {"fp64": 0.99, "fp32": 0.99, "fp16": 0.97, "int32": None, "shared": 0.98, "l1": None, "dram": 0.94}
MIX_SHARES = {"dram-read": 0.968, "dram-triad": 0.93, "dram-copy": 0.92, "dram-write": None}
TENSOR_TYPES = ["fp64", "tf32", "bf16", "fp16", "fp8", "int8"]
RUNS = 5


def against_limits(bench: Bench, runs: list[dict[str, Json]]) -> None:
    others = [*MIX_SHARES, *(f"tensor-{kind}" for kind in TENSOR_TYPES)]
    for name in [*LEAST_SHARES, *others]:
        found = [run[name] for run in runs if name in run and run[name]["limit"]]
        if not found:
            bench.skip(f"GPU {name}", "no limit is known")
            continue
        unit = found[0]["unit"]
        ours, limit = (median(ceiling[key] for ceiling in found) for key in ("value", "limit"))
        share = median(ceiling["value"] / ceiling["limit"] for ceiling in found)
        bench.at_least(f"GPU {name}", rate(ours, unit), f"limit {rate(limit, unit)}", share,
                       {**LEAST_SHARES, **MIX_SHARES}.get(name))


def against_themselves(bench: Bench, runs: list[dict[str, Json]]) -> None:
    names = [*LEAST_SHARES, "l2", *(f"tensor-{kind}" for kind in TENSOR_TYPES)]
    values = {name: [run[name]["value"] for run in runs] for name in names if name in runs[0]}
    ranges: dict[str, float] = {name: 100 * (max(found) / min(found) - 1) for name, found in values.items()}
    worst = max(ranges, key=lambda name: ranges[name])
    bench.details["ranges"] = ranges
    bench.at_most(f"GPU ceilings over {RUNS} runs", f"widest range: {worst}", "", ranges[worst], 2, "%")


def against_cublas(bench: Bench) -> None:
    found = bench.measure("gpu", "--only", "tensor,gemm", "--full")
    for kind in TENSOR_TYPES:
        own = [c for name, c in found.items() if name.startswith(f"tensor-{kind}-") and name.endswith("mma")]
        if not own or f"gemm-{kind}" not in found:
            bench.skip(f"tensor {kind}", "this GPU or cuBLAS lacks it")
            continue
        best = max(own, key=lambda ceiling: float(ceiling["value"]))
        pairs = {"burst": (best, found[f"gemm-{kind}"]),
                 "sustained": (found[f"tensor-{kind}-sustained"], found[f"gemm-{kind}-sustained"])}
        for length, (ours, peer) in pairs.items():
            bench.at_least(f"tensor {kind}, {length}", rate(ours["value"], ours["unit"]),
                           f"cuBLAS {rate(peer['value'], peer['unit'])}", ours["value"] / peer["value"],
                           1.15 if kind == "bf16" else 1)


def against_nvbandwidth(bench: Bench) -> None:
    """Each of its two tests reports one direction, while the other is busy too. The slower direction has the link to
    itself at the end, so the sum of the two is more than the link ever carried."""
    if not shutil.which("nvbandwidth"):
        bench.skip("link, both ways at once", "nvbandwidth is not installed")
        return
    tests = ["host_to_device_bidirectional_memcpy_ce", "device_to_host_bidirectional_memcpy_ce"]
    pairs = []
    for _ in range(bench.pairs):
        printed = subprocess.run(["nvbandwidth", "-t", *tests], stdout=subprocess.PIPE, text=True, check=True).stdout
        ways = [1e9 * float(figure) for figure in re.findall(r"^SUM \w+_ce ([\d.]+)", printed, re.MULTILINE)]
        pairs.append((bench.measure("gpu", "--only", "duplex")["duplex-pinned"]["value"], sum(ways), 2 * min(ways)))
    for side, label in (1, "its two rates added"), (2, "all its bytes over all its time"):
        bench.at_least("link, both ways at once", rate(median(pair[0] for pair in pairs), "B/s"),
                       f"nvbandwidth {rate(median(pair[side] for pair in pairs), 'B/s')}, {label}",
                       median(pair[0] / pair[side] for pair in pairs), 1)


def run(bench: Bench) -> None:
    if not bench.measure("gpu", "--only", "fork-join,gpu:start"):
        bench.skip("GPU ceilings", "there is no GPU")
        return
    probes = ",".join(f"gpu:{name}" for name in [*LEAST_SHARES, "l2"]) + ",tensor"
    runs = [bench.measure("gpu", "--only", probes) for _ in range(RUNS)]
    against_limits(bench, runs)
    against_themselves(bench, runs)
    against_cublas(bench)
    against_nvbandwidth(bench)
