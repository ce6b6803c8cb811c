"""`roofline trace` on programs whose kernels are slow, against their fixed twins."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median
from sys import executable

from harness import Bench, Json, Row
from tracing import PLANTED, Waiting, find_programs, first_finding, is_marked, show

# Each case's right first finding, where "none" also allows at-roof.
PROGRAMS = {"programs": {"fp32": "tensor-cores-unused", "promoted": "double-precision", "pointwise": "unfused",
                         "layout": "layout-conversion", "kmeans": "unfused"},
            "models": {"bert": "tensor-cores-unused", "vocabulary": "misaligned-shapes", "attention": "unfused",
                       "vgg": "layout-conversion", "particles": "double-precision", "vit": "none"}}
KERNELS = {"strided": "uncoalesced", "contended": "atomic-contention", "divergent": "divergence",
           "literals": "double-precision", "banks": "bank-conflicts", "naive": "no-reuse", "debug": "debug-build",
           "healthy": "none"}
KERNEL_STEPS = 20
UNSEEN_BY_PATCHING = ["divergence"]

# Only PyTorch's operators are known without a second run.
NEEDS_INSIDE = ["kmeans"]


def holds_gain(finding: Json, gain_s: float) -> bool:
    within_range = finding.get("least_saved_s", 0) <= gain_s <= finding.get("most_saved_s", -1)
    return bool(within_range or abs(finding["saves_s"] / gain_s - 1) <= 0.3)


def faults(case: str, wanted: str, result: Json, twin: Json, gain_s: float) -> list[str]:
    finding = first_finding(result, in_loop=True)
    if finding["id"] != wanted:
        return [f"{case}: {show(finding)}"]
    if wanted == "none":
        return []
    checks = {f"line {finding.get('where', {}).get('line')}":
              wanted == "debug-build" or is_marked(finding, case) or is_marked(finding, wanted),
              f"saves {finding['saves_s']:.3g} s of {gain_s:.3g} s": holds_gain(finding, gain_s),
              "its twin has it too": all(other["id"] != wanted for other in twin["findings"])}
    return [f"{case}: {what}" for what, holds in checks.items() if not holds]


def score(bench: Bench, title: str, found: list[list[str]], results: list[Json], least_placed: int) -> None:
    wrong = [fault for some in found for fault in some]
    bench.add(Row(f"{title}: cause, line, saving and twin", f"{found.count([])} of {len(found)}", "; ".join(wrong), "",
                  "all", not wrong))
    unplaced = max(1 - result["profile"]["totals"].get("placed_share", 0) for result in results)
    bench.at_most(f"{title}: kernel time that is not placed, at worst", "", "", 100 * unplaced, 100 - least_placed, "%")


def read_result(stem: Path) -> Json:
    result: Json = json.loads(Path(f"{stem}.json").read_text())["results"][0]
    return result


def start_programs(tracer: list[str], folder: Path) -> dict[str, Waiting]:
    started = {}
    for name, cases in PROGRAMS.items():
        for word in [case + end for case in cases for end in ("", ":fixed")]:
            counting = [] if word.endswith(":fixed") else ["env", f"COUNT_FLOPS={folder / word}.flops"]
            started[word] = Waiting([*counting, *tracer, "--record", f"{folder / word}.trace", "-o",
                                     f"{folder / word}.json", *["--inside"] * (word in NEEDS_INSIDE), executable,
                                     str(PLANTED / f"{name}.py"), word])
    return started


def judge_programs(bench: Bench, started: dict[str, Waiting], folder: Path) -> None:
    for waiting in started.values():
        waiting.get_ready()
    times = bench.details["kernel_programs"] = {word: sum(waiting.times()) for word, waiting in started.items()}
    results = {word: read_result(folder / word) for word in started}
    for name, cases in PROGRAMS.items():
        found = [faults(case, wanted, results[case], results[f"{case}:fixed"], times[case] - times[f"{case}:fixed"])
                 for case, wanted in cases.items()]
        score(bench, name, found, [results[case] for case in cases], 95)
    errors = []
    for path in folder.glob("*.flops"):
        totals = results[path.stem]["profile"]["totals"]
        ours = sum(totals.get(f"{kind}_flops", 0) for kind in ("matmul", "convolution", "attention"))
        errors.append((abs(ours - float(path.read_text())) / max(1, float(path.read_text())), path.stem))
    bench.details["flop_errors"] = errors
    bench.at_most("models: products' FLOPs against FlopCounterMode", max(errors)[1], "", 100 * max(errors)[0], 1, "%")


def weigh_shapes(bench: Bench, tracer: list[str], program: list[str], folder: Path) -> None:
    """The first turn uses up the tracer's allowance for noting shapes, so the second shows the cost without them."""
    command = [*program, "new-shapes", "new-shapes"]
    both = [Waiting([*tracer, "-o", f"{folder}/shapes.json", *command]), Waiting(command)]
    for waiting in both:
        waiting.get_ready()
    first_s, second_s = (both[0].take_turn() - both[1].take_turn() for _ in range(2))
    for waiting in both:
        waiting.process.communicate()
    bench.at_most("noting shapes, where every launch has a new one", "", "", 1e3 * (first_s - second_s), 500, " ms")


def compare_operator_bytes(bench: Bench, tracer: list[str], program: list[str], folder: Path) -> None:
    errors = []
    for case in "pointwise", "promoted":
        stem = folder / f"counted-{case}"
        subprocess.run([*tracer, "--counters", "-o", f"{stem}.json", *program, case], stdin=subprocess.DEVNULL,
                       stdout=subprocess.DEVNULL, check=True)
        counted = {each["name"]: each["work"]["bytes"]
                   for each in json.loads(Path(f"{stem}.json").read_text())["results"][1:]}
        errors += [abs(kernel["bytes"] / kernel["launches"] / counted[kernel["name"]] - 1)
                   for kernel in read_result(folder / case)["profile"]["kernels"] if "region" in kernel]
    bench.at_most("operators' bytes against counters, at worst", f"{len(errors)} kernels",
                  f"median {100 * median(errors):.1f}%", 100 * max(errors), 15, "%")


def build_kernels(folder: Path) -> None:
    for name, source in (("kernels", "kernels"), ("debug", "kernels"), ("simulation", "simulation")):
        flags = ["-G"] if name == "debug" else ["-O3", "-lineinfo"]
        subprocess.run(["nvcc", *flags, "-arch=native", PLANTED / f"{source}.cu", "-o", folder / name], check=True)


def environment_for(lens: str) -> dict[str, str]:
    """Without Nsight Compute on the PATH, kernels are patched."""
    path = [part for part in os.get_exec_path() if lens == "counters" or not shutil.which("ncu", path=part)]
    return {**os.environ, "PATH": os.pathsep.join(path)}


def judge_simulation(bench: Bench, tracer: list[str], folder: Path, lens: str) -> None:
    stem = folder / f"{lens}-simulation"
    done = subprocess.run([*tracer, "--inside", "-o", f"{stem}.json", folder / "simulation"],
                          env=environment_for(lens), stdout=subprocess.PIPE, text=True, check=True)
    wanted = set(done.stdout.split()[::2]) - {"none", *UNSEEN_BY_PATCHING * (lens == "patching")}
    missed = wanted - {found["id"] for found in read_result(stem)["findings"] if is_marked(found, found["id"])}
    bench.add(Row(f"many loops, by {lens}: cause and line", f"{len(wanted - missed)} of {len(wanted)}",
                  "; ".join(sorted(missed)), "", "all", not missed))


def compare_bytes(bench: Bench, folder: Path) -> None:
    def moved(lens: str, case: str) -> float:
        return float(read_result(folder / f"{lens}-{case}")["profile"]["kernels"][0]["bytes"])
    worst = max(abs(moved("patching", case) / moved("counters", case) - 1) for case in ("healthy", "strided"))
    bench.at_most("kernels: bytes by patching against counters", "", "", 100 * worst, 15, "%")


def judge_kernels(bench: Bench, tracer: list[str], folder: Path, lens: str) -> None:
    took = []

    def trace(word: str, *command: str) -> tuple[Json, float]:
        stem, start = folder / f"{lens}-{word}", time.monotonic()
        done = subprocess.run([*tracer, "--inside", "--record", f"{stem}.trace", "-o", f"{stem}.json",
                               folder / command[0], *command[1:]], env=environment_for(lens),
                              stdout=subprocess.PIPE, text=True, check=True)
        took.append(time.monotonic() - start)
        return read_result(stem), 1e-3 * KERNEL_STEPS * float(done.stdout.split()[0])
    found, results = [], []
    twins: dict[str, tuple[Json, float]] = {}
    for case, wanted in KERNELS.items():
        if lens == "patching" and wanted in UNSEEN_BY_PATCHING:
            continue
        result, time_s = trace(case, "debug", "naive", "fixed") if case == "debug" else trace(case, "kernels", case)
        if wanted != "none":
            twins[case] = twins["naive"] if case == "debug" else trace(f"{case}-fixed", "kernels", case, "fixed")
        twin, twin_s = twins.get(case, (result, 0.0))
        found.append(faults(case, wanted, result, twin, time_s - twin_s))
        results.append(result)
    score(bench, f"kernels, by {lens}", found, results, 90)
    bench.at_most(f"kernels, by {lens}: the longest `trace --inside`", "", "", max(took), 10, " s")


def run(bench: Bench) -> None:
    if len(bench.machine()["devices"]) < 2:
        bench.skip("kernels", "there is no GPU")
        return
    folder, tracer = bench.folder("kernels"), [bench.program, "trace"]
    programs = find_programs(folder)
    if "programs" in programs and subprocess.run([executable, "-c", "import timm, transformers"]).returncode == 0:
        judge_programs(bench, start_programs(tracer, folder), folder)
        weigh_shapes(bench, tracer, programs["pytorch"], folder)
        if shutil.which("ncu"):
            compare_operator_bytes(bench, tracer, programs["programs"], folder)
    if "cuda" in programs:
        build_kernels(folder)
        for lens in ["patching", *["counters"] * bool(shutil.which("ncu"))]:
            judge_kernels(bench, tracer, folder, lens)
            judge_simulation(bench, tracer, folder, lens)
        if shutil.which("ncu"):
            compare_bytes(bench, folder)
