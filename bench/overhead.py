"""What tracing costs loops whose kernels are too short to hide it, and whether the stated untraced step is true."""

import importlib.util
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean, median

from harness import Bench
from tracing import PLANTED, Waiting

# Each mode has this many processes, since two copies of one program differ by a few percent for their whole lives.
COPIES = 2
TURNS_S = 20
WHOLE_RUNS = 3
WHOLE_RUN_TURNS = 200

# For each mode, its flags and the most overhead in percent.
MODES: dict[str, tuple[list[str], int]] = {"default": ([], 3), "--all-steps": (["--all-steps"], 25)}


def find_programs(folder: Path) -> dict[str, list[str]]:
    programs = {}
    if importlib.util.find_spec("torch"):
        programs = {case: [sys.executable, str(PLANTED / "turns.py"), case] for case in ("tiny", "layers")}
    if shutil.which("nvcc"):
        subprocess.run(["nvcc", "-O2", "-arch=native", PLANTED / "turns.cu", "-o", folder / "turns"], check=True)
        programs["empty kernels"] = [str(folder / "turns")]
    return programs


def weigh(bench: Bench, name: str, command: list[str], folder: Path) -> None:
    """Traced and untraced processes take short turns, so that all see the same neighbours on the host."""
    started = [("alone", Waiting(command)) for _ in range(COPIES)]
    started += [(mode, Waiting([bench.program, "trace", "-o", f"{folder}/{name}-{mode}-{copy}.txt", *flags, *command]))
                for mode, (flags, _) in MODES.items() for copy in range(COPIES)]
    for _, waiting in started:
        waiting.get_ready()
    steps_s: dict[str, list[float]] = {mode: [] for mode, _ in started}
    end = time.monotonic() + TURNS_S
    while time.monotonic() < end:
        for mode, waiting in started:
            steps_s[mode].append(waiting.take_turn() / waiting.steps)
    for _, waiting in started:
        waiting.process.communicate()
    alone_s = mean(steps_s["alone"])
    for mode, (_, most) in MODES.items():
        traced_s = mean(steps_s[mode])
        is_judged = mode == "default" or name == "tiny"
        bench.at_most(f"trace: overhead, {name}, {mode}", f"{1e6 * traced_s:.1f} us", f"{1e6 * alone_s:.1f} us alone",
                      100 * (traced_s / alone_s - 1), most if is_judged else None, "%")


def step_s(command: list[str]) -> float:
    """The mean step of a whole run, by the program's own clock."""
    printed = subprocess.run(command, input="\n" * WHOLE_RUN_TURNS, stdout=subprocess.PIPE, text=True, check=True)
    turns = [line.split() for line in printed.stdout.splitlines()[1:]]
    return mean(float(seconds) / int(steps) for seconds, steps in turns)


def judge_stated_step(bench: Bench, command: list[str], folder: Path) -> None:
    report, stated, true = folder / "whole.json", [], []
    for _ in range(WHOLE_RUNS):
        true.append(step_s(command))
        step_s([bench.program, "trace", "-o", str(report), "--", *command])
        stated.append(json.loads(report.read_text())["results"][0]["profile"]["regions"][0]["untraced_step_s"])
    bench.at_most("trace: error of the stated untraced step", f"{1e3 * median(stated):.2f} ms",
                  f"{1e3 * median(true):.2f} ms alone", 100 * abs(median(stated) / median(true) - 1), 5, "%")


def run(bench: Bench) -> None:
    if len(bench.machine()["devices"]) < 2:
        bench.skip("trace: overhead", "there is no GPU")
        return
    folder = bench.folder("overhead")
    programs = find_programs(folder)
    for name, command in programs.items():
        weigh(bench, name, command, folder)
    if "layers" in programs:
        judge_stated_step(bench, programs["layers"], folder)
