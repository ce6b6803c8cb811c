"""The model against measurements of every built-in workload, at sizes from 1e3 to 1e8."""

import tempfile
from statistics import median
from typing import Optional

from harness import Bench, Json, ceilings_of

QUESTIONS = ["square", "norm1", "transcendental", "madd"]
CLEAR_RATIO = 1.3
SETTINGS = "workload-time = 0.8s"

# A fix, a variant that lacks it, and the variant that has it.
FIXES = [("resident", "pageable", "kernel"), ("pin", "pageable", "pinned"), ("overlap", "pageable", "overlap"),
         ("batch", "per-element", "pageable"), ("batch", "many-launches", "kernel"),
         ("graphs", "many-launches", "graph"), ("fp32", "pageable-f64", "pageable"),
         ("more-threads", "blocks-of-1", "kernel"), ("stay-on-cpu", "pageable", "all-cores")]


def report_error(bench: Bench, name: str, errors: list[tuple[float, str]], most: Optional[float]) -> None:
    worst, where = max(errors)
    bench.at_most(name, f"{len(errors)} cases", f"worst {100 * worst:.0f}%: {where}",
                  100 * median(error for error, _ in errors), most, "%")


def report_times(bench: Bench, group: str, results: list[Json], most_gpu: float, most_cpu: Optional[float]) -> None:
    points = [(f"{result['name']} at {point['n']:g}", point) for result in results
              for point in result["size_sweep"]["points"] if point["cpu_s"] and point["gpu_s"]]
    for key, label, most in [("gpu_s", "GPU with copies", most_gpu), ("pinned_s", "GPU with pinned copies", None),
                             ("kernel_s", "GPU kernel", None), ("cpu_s", "CPU", most_cpu)]:
        errors = [(abs(point[f"predicted_{key}"] / point[key] - 1), where) for where, point in points if point[key]]
        report_error(bench, f"{group}: median error, {label}", errors, most)
    clear = [point for _, point in points if not 1 / CLEAR_RATIO <= point["cpu_s"] / point["gpu_s"] <= CLEAR_RATIO]
    right = sum((point["cpu_s"] < point["gpu_s"]) == (point["predicted_cpu_s"] < point["predicted_gpu_s"])
                for point in clear)
    bench.at_least(f"{group}: right winner", f"{right} of {len(clear)} clear cases", "", right / len(clear), 0.95)


def report_fixes(bench: Bench, results: list[Json]) -> None:
    errors = []
    for result in results:
        runs = {run["variant"]: run for run in result["runs"] if run["time_s"]}
        for fix, before, after in FIXES:
            if before in runs and after in runs and runs[before]["time_s"] > CLEAR_RATIO * runs[after]["time_s"]:
                predicted, measured = (runs[before][key] - runs[after][key] for key in ("predicted_s", "time_s"))
                errors.append((abs(predicted / measured - 1), f"{fix} on {result['name']}"))
    bench.details["fix_errors"] = errors
    worst, where = max(errors)
    within = sum(error <= 0.25 for error, _ in errors)
    bench.at_most("savings of fixes: worst error", f"{within} of {len(errors)} within 25%", where, 100 * worst, 25, "%")


def run(bench: Bench) -> None:
    if not ceilings_of(bench.machine(), "gpu"):
        bench.skip("predictions", "there is no GPU")
        return
    names = [entry["name"] for entry in bench.roofline("list", "workloads")["workloads"]]
    with tempfile.NamedTemporaryFile("w") as config:
        print(SETTINGS, file=config, flush=True)
        results = {name: bench.roofline("run", name, "--sweep", "--config", config.name)["results"][0]
                   for name in names}
    bench.details["sweeps"] = results
    questions = [results[name] for name in QUESTIONS]
    report_times(bench, "the four questions", questions, 10, 20)
    report_times(bench, "the other built-ins", [results[name] for name in names if name not in QUESTIONS], 15, None)
    report_times(bench, "all built-ins", list(results.values()), 15, 20)
    report_fixes(bench, questions)
