"""`roofline trace` on programs with one planted cause each, against their fixed twins. The twins run untraced."""

import importlib.util
import json
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from harness import Bench, Json, Row

PLANTED = Path(__file__).parent / "planted"
ROUNDS = 3
CAUSES = {
    "cuda": ["small-copies", "pageable-memory", "transfer-bound", "launch-bound", "sync-in-loop", "alloc-in-loop",
             "too-few-threads", "page-migration", "host-bound"],
    "pytorch": ["small-copies", "pageable-memory", "transfer-bound", "launch-bound", "sync-in-loop", "alloc-in-loop",
                "host-bound"],
    "cupy": ["pageable-memory", "launch-bound", "sync-in-loop", "alloc-in-loop"],
    "numba": ["transfer-bound", "too-few-threads", "launch-bound", "host-bound"],
    "jax": ["launch-bound", "sync-in-loop", "host-bound"],
}

# These have no saving to compare, or no loop.
OTHER_CAUSES = ["failed-launch", "startup", "no-gpu-work"]

# The first findings that are right for each of programs.py. With none, its top kernel has to have the marked line.
PROGRAMS: dict[str, list[str]] = {
    "loader": ["host-bound"], "forgotten": ["work-on-cpu"], "phases": ["sync-in-loop", "small-copies"],
    "decode": ["launch-bound"], "logged": [], "loader:fixed": [], "phases:fixed": [], "decode:fixed": []}


class Waiting:
    """A planted program that has been started, and waits for its turn."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.steps = 0  # Of its last turn.

    def get_ready(self) -> None:
        assert self.process.stdout
        self.process.stdout.readline()

    def take_turn(self) -> float:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        seconds, _, steps = self.process.stdout.readline().partition(" ")
        self.steps = int(steps or 0)
        return float(seconds)

    def times(self) -> list[float]:
        return [float(line.split()[0]) for line in self.process.communicate("\n")[0].splitlines()]


@dataclass
class Trial:
    framework: str
    case: str
    recording: str
    traced_s: float = 0
    alone_s: float = 0
    fixed_s: float = 0


def find_programs(folder: Path) -> dict[str, list[str]]:
    programs = {name: [sys.executable, str(PLANTED / f"with_{name}.py")] for name in CAUSES
                if name != "cuda" and importlib.util.find_spec(name.removeprefix("py"))}
    if all(importlib.util.find_spec(name) for name in ("torch", "torchvision", "cupy")):
        programs["programs"] = [sys.executable, str(PLANTED / "programs.py")]
    if shutil.which("nvcc"):
        subprocess.run(["nvcc", "-O2", "-g", "-arch=native", "-diag-suppress", "1675", PLANTED / "planted.cu", "-o",
                        folder / "planted"], check=True)
        programs["cuda"] = [str(folder / "planted")]
    return programs


def run_trials(roofline: str, programs: dict[str, list[str]], folder: Path) -> list[Trial]:
    programs = {name: command for name, command in programs.items() if name in CAUSES}
    trials = [Trial(name, case, f"{folder}/{name}-{case}.trace") for name in programs
              for case in [*CAUSES[name], "healthy", *[*OTHER_CAUSES, "healthy-streams"] * (name == "cuda")]]
    traced = [Waiting([roofline, "trace", "--record", trial.recording, "-o", f"{trial.recording}.txt",
                       *programs[trial.framework], trial.case]) for trial in trials]
    words = {name: [word for case in CAUSES[name] for word in (case, f"{case}:fixed")] * ROUNDS for name in programs}
    alone = {name: Waiting([*programs[name], *words[name]]) for name in programs}
    for waiting in [*traced, *alone.values()]:
        waiting.get_ready()
    for name in programs:
        times = list(zip(words[name], alone[name].times()))
        for trial, waiting in zip(trials, traced):
            if trial.framework == name:
                trial.traced_s = sum(waiting.times())
                trial.alone_s, trial.fixed_s = (median([s for word, s in times if word == trial.case + end] or [0])
                                                for end in ("", ":fixed"))
    return trials


def first_finding(result: Json, in_loop: bool) -> Json:
    found: list[Json] = [finding for finding in result["findings"]
                         if finding["id"] != "at-roof" and not (in_loop and finding.get("once"))]
    return found[0] if found else {"id": "none"}


def is_marked(found: Json, case: str) -> bool:
    return case in found.get("where", {}).get("source", "").partition("<- ")[2].split()


def show(found: Json) -> str:
    return f"{found.get('id', 'the top kernel')} at line {found.get('where', {}).get('line')}"


def judge(bench: Bench, trials: list[Trial], *machine: str) -> None:
    results = [(trial, bench.roofline("import", trial.recording, *machine)["results"][0]) for trial in trials]
    wrong, errors = [], []
    for trial, result in results:
        finding = first_finding(result, in_loop=trial.case not in OTHER_CAUSES)
        wanted = "none" if trial.case.startswith("healthy") else trial.case
        if finding["id"] != wanted or not (wanted in ("none", "no-gpu-work") or is_marked(finding, wanted)):
            wrong.append(f"{trial.framework} {trial.case}: {show(finding)}")
        elif trial.fixed_s:
            errors.append((finding["saves_s"] / (trial.alone_s - trial.fixed_s) - 1, f"{trial.framework} {trial.case}"))
    bench.details["trials"] = [asdict(trial) for trial in trials]
    bench.details["saving_errors"] = errors
    bench.add(Row("trace: planted cause and line, or no alarm", f"{len(trials) - len(wrong)} of {len(trials)}",
                  "; ".join(wrong), "", "all", not wrong))
    worst, where = max((abs(error), name) for error, name in errors)
    within = sum(abs(error) <= 0.25 for error, _ in errors)
    bench.at_most("trace: savings, worst error", f"{within} of {len(errors)} within 25%", where, 100 * worst, 25, "%")


def judge_programs(bench: Bench, command: list[str], folder: Path) -> None:
    started = {case: Waiting([bench.program, "trace", "--record", f"{folder}/programs-{case}.trace", "-o",
                              f"{folder}/programs-{case}.json", *command, case]) for case in PROGRAMS}
    for waiting in started.values():
        waiting.get_ready()
    wrong = []
    for case, waiting in started.items():
        waiting.times()
        result = json.loads((folder / f"programs-{case}.json").read_text())["results"][0]
        finding = first_finding(result, in_loop=True)
        placed = finding if PROGRAMS[case] else result["profile"]["kernels"][0]
        if finding["id"] not in (PROGRAMS[case] or ["none"]):
            wrong.append(f"{case}: {show(finding)}")
        elif not case.endswith(":fixed") and not is_marked(placed, case):
            wrong.append(f"{case}: {show(placed)}")
    bench.add(Row("trace: programs' cause and line, or no alarm", f"{len(PROGRAMS) - len(wrong)} of {len(PROGRAMS)}",
                  "; ".join(wrong), "", "all", not wrong))


def run(bench: Bench) -> None:
    if len(bench.machine()["devices"]) < 2:
        bench.skip("trace", "there is no GPU")
        return
    folder = bench.folder("tracing")
    programs = find_programs(folder)
    judge(bench, run_trials(bench.program, programs, folder))
    if "programs" in programs:
        judge_programs(bench, programs["programs"], folder)
