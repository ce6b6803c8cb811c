"""The model against measurements of loops that are not built in, and `profile` against `run`."""

import csv
import json
import re
import subprocess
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


def report_profile(bench: Bench, group: str, commands: dict[str, list[str]], results: list[Json],
                   *machine: str) -> None:
    """Each command runs the loops of the workload of its name, at the same size."""
    ratios, held = {}, 0
    for result in results:
        taken = next(run["time_s"] for run in result["runs"] if run["variant"] == "kernel")
        if not taken or result.get("resized") or result["name"] not in commands:
            continue
        command = [bench.program, "profile", "--json", *machine, "--", *commands[result["name"]]]
        functions = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"][1:]
        hot = [function["porting"]["resident"] for function in functions
               if "resident" in function["porting"] and function["name"] != "main"]
        least, time_s, most = (sum(each[key] for each in hot) for key in ("least_s", "time_s", "most_s"))
        ratios[result["name"]] = time_s / taken
        held += least <= taken <= most
    title = f"profile against run, {group}"
    if not ratios:
        bench.skip(title, "there is no GPU")
        return
    bench.details[title] = ratios
    factor = median(max(ratio, 1 / ratio) if ratio else float("inf") for ratio in ratios.values())
    bench.at_most(f"{title}: median factor", f"{len(ratios)} programs", "", factor, 1.5, "x")
    bench.at_least(f"{title}: in range", f"{held} of {len(ratios)}", "", held / len(ratios), 0.8)


def held_out_commands(folder: Path) -> dict[str, list[str]]:
    source = HERE / "bodies/held-out/programs.c"
    subprocess.run(["cc", "-O2", "-fopenmp", source, "-o", folder / "programs", "-lm"], check=True)
    return {name: [str(folder / "programs"), name] for name in re.findall(r'{"([a-z-]+)",', source.read_text())}


def example_commands(folder: Path) -> dict[str, list[str]]:
    with (LOOPS / "counts.csv").open() as file:
        arguments = {row["program"]: row["arguments"] for row in reversed(list(csv.DictReader(file)))}
    return {path.stem: [str(build(path.stem, ["-O2"], folder)), *arguments[path.stem].split()]
            for path in EXAMPLES.glob("*.conf")}


def run(bench: Bench) -> None:
    bench.machine()
    folders = {"held-out": HERE / "bodies/held-out", "tuning": HERE / "bodies/tuning", "examples": EXAMPLES}
    results = {group: run_all(bench, folder) for group, folder in folders.items()}
    for group in folders:
        report_group(bench, group, results[group])
    for group, commands in ("held-out", held_out_commands), ("examples", example_commands):
        report_profile(bench, group, commands(bench.folder("unseen")), results[group])
