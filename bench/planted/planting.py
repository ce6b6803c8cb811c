"""What the programs with planted causes share.

Usage: PROGRAM CASE[:fixed]...   prints a line for each case, with the seconds that its loop took and its steps.
Away from a terminal, it says "ready" and waits for a line before each case, so that many can start and take turns.
A line that a right answer may point at ends with an arrow and the names of its cases.
"""

import sys
import time
from typing import Callable

Loop = tuple[int, Callable[[], object]]
LARGE = 16 << 20


def think(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:  # <- host-bound
        pass


def main(cases: list[Callable[[bool], Loop]], wait: Callable[[], object]) -> None:
    takes_turns = not sys.stdin.isatty()
    if takes_turns:
        print("ready", flush=True)
    for word in sys.argv[1:]:
        if takes_turns:
            sys.stdin.readline()
        name, _, fixed = word.replace("-", "_").partition(":")
        steps, step = next(case for case in cases if case.__name__ == name)(bool(fixed))
        step()
        wait()
        start = time.perf_counter()
        for _ in range(steps):
            step()
        wait()
        print(time.perf_counter() - start, steps, flush=True)
