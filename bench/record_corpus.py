#!/usr/bin/env python3
"""Records planted programs on a GPU, and times them and their fixed versions untraced.

Usage: record_corpus.py ROOFLINE FOLDER PROGRAM:CASE,CASE...
PROGRAM is a file in planted/. The folder gets each recording, and times.tsv has the figures for tests/corpus.
"""

import subprocess
import sys
from pathlib import Path

from tracing import PLANTED, Waiting


def command_of(program: str, folder: Path) -> list[str]:
    if program.endswith(".py"):
        return ["python3", str(PLANTED / program)]
    binary = str(folder / Path(program).stem)
    subprocess.run(["nvcc", "-O2", "-g", "-arch=native", "-w", PLANTED / program, "-o", binary], check=True)
    return [binary]


def main(roofline: str, folder: Path, groups: list[str]) -> None:
    """All start together, since imports take longer than the cases do."""
    started = []
    for program, _, names in (group.partition(":") for group in groups):
        command, cases = command_of(program, folder), names.split(",")
        stems = [f"{Path(program).stem.removeprefix('with_')}-{case}".replace("_", "-") for case in cases]
        traced = [Waiting([roofline, "trace", "--machine", "h100", "--record", f"{folder / stem}.rec", "-o",
                           f"{folder / stem}.txt", *command, case]) for stem, case in zip(stems, cases)]
        alone = Waiting(command + [word for case in cases for word in (f"{case}:fixed", case)])
        started.append((stems, traced, alone))
    everyone = [waiting for _, traced, alone in started for waiting in [*traced, alone]]
    for waiting in everyone:
        waiting.get_ready()
    for stems, traced, alone in started:
        for stem, waiting in zip(stems, traced):
            try:
                traced_s, fixed_s, alone_s = waiting.take_turn(), alone.take_turn(), alone.take_turn()
            except (ValueError, BrokenPipeError):
                print(f"{stem} failed", file=sys.stderr)
                continue
            with open(folder / "times.tsv", "a") as file:
                print(stem, alone.steps, *(f"{s / alone.steps:.4g}" for s in (alone_s, fixed_s, traced_s)), sep="\t",
                      file=file)
    for waiting in everyone:
        waiting.process.wait()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
