"""The model against measurements of loops that are not built in, and `profile` against `run`."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import Bench, Json
from profiling import LOOPS, build

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"


def run_all(bench: Bench, folder: Path) -> list[Json]:
    return [bench.roofline("run", str(path))["results"][0] for path in sorted(folder.glob("*.conf"))]


def report(bench: Bench, name: str, runs: dict[str, Json], most: float, is_judged: bool) -> None:
    if not runs:
        bench.skip(name, "there is no GPU")
        return
    ratios: dict[str, float] = {body: run["predicted_s"] / run["time_s"] for body, run in runs.items()}
    worst = max(ratios, key=lambda body: max(ratios[body], 1 / ratios[body]))
    held = sum(run["predicted_least_s"] <= run["time_s"] <= run["predicted_most_s"] for run in runs.values())
    bench.at_most(f"{name}: median error", f"{len(runs)} cases", "",
                  100 * median(abs(ratio - 1) for ratio in ratios.values()), most if is_judged else None, "%")
    bench.at_most(f"{name}: worst", worst, "", max(ratios[worst], 1 / ratios[worst]), 2.5 if is_judged else None, "x")
    bench.at_least(f"{name}: in range", f"{held} of {len(runs)}", "", held / len(runs), 0.85 if is_judged else None)


def report_group(bench: Bench, group: str, results: list[Json]) -> None:
    bench.details[f"bodies {group}"] = results
    for variant, label, most in ("all-cores", "CPU", 15), ("one-core", "one core", 15), ("pageable", "GPU", 10):
        runs = {result["name"]: run for result in results for run in result["runs"]
                if run["variant"] == variant and run["time_s"]}
        report(bench, f"{group}, {label}", runs, most, group == "held-out" and variant != "one-core")
    right = sum(not any(run.get("mismatch") for run in result["runs"]) for result in results)
    bench.at_least(f"{group}: verified", f"{right} of {len(results)}", "", right / len(results), 1)


def report_profile(bench: Bench, examples: list[Json]) -> None:
    """Each example is the loops of the program of its name, at that program's usual size."""
    with (LOOPS / "counts.csv").open() as file:
        arguments = {row["program"]: row["arguments"] for row in reversed(list(csv.DictReader(file)))}
    ratios, held = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for example in examples:
            taken = next(run["time_s"] for run in example["runs"] if run["variant"] == "kernel")
            if not taken or example.get("resized"):
                continue
            command = [bench.program, "profile", "--json", "--", str(build(example["name"], ["-O2"], Path(folder))),
                       *arguments[example["name"]].split()]
            results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"]
            hot = [result["porting"]["resident"] for result in results[1:]
                   if "resident" in result["porting"] and result["name"] != "main"]
            least, time_s, most = (sum(each[key] for each in hot) for key in ("least_s", "time_s", "most_s"))
            ratios.append(max(time_s / taken, taken / time_s) if time_s else float("inf"))
            held += least <= taken <= most
    if not ratios:
        bench.skip("profile against run", "there is no GPU")
        return
    bench.at_most("profile against run: median factor", f"{len(ratios)} programs", "", median(ratios), 1.5, "x")
    bench.at_least("profile against run: in range", f"{held} of {len(ratios)}", "", held / len(ratios), 0.8)


def run(bench: Bench) -> None:
    bench.machine()
    for group in "held-out", "tuning":
        report_group(bench, group, run_all(bench, HERE / "bodies" / group))
    examples = run_all(bench, EXAMPLES)
    report_group(bench, "examples", examples)
    report_profile(bench, examples)
