"""Whether tracing ever crashes or hangs a PyTorch program that starts on an overloaded host."""

import importlib.util
import json
import subprocess
import sys

from harness import Bench, Row
from tracing import PLANTED

STARTS = 208
NAME = "trace: starts on an overloaded host that end well"


def run(bench: Bench) -> None:
    if not importlib.util.find_spec("peft") or len(bench.machine()["devices"]) < 2:
        bench.skip(NAME, "it needs a GPU and PEFT")
        return
    report = bench.folder("starts") / "report.json"
    printed = subprocess.check_output([bench.program, "trace", "-o", str(report), sys.executable,
                                       str(PLANTED / "crowded.py"), str(STARTS)])
    endings = json.loads(printed)
    traced = json.loads(report.read_text())["results"][0]["profile"]["processes"]
    well = endings.pop("0", 0)
    bench.add(Row(NAME, f"{well} of {STARTS}", f"{traced} were traced; other endings: {endings or 'none'}", "", "all",
                  well == traced == STARTS))
