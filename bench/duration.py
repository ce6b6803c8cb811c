"""How long the commands take, and how much memory."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Bench

EXPR = "out[i] = sqrtf(a[i]) * 0.5 + b[i]"


def timed(bench: Bench, *arguments: str) -> tuple[float, float]:
    """Seconds, and the most bytes that any of its processes held."""
    start = time.monotonic()
    process = subprocess.Popen([bench.program, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.monotonic() - start, 1024.0 * usage.ru_maxrss


def run(bench: Bench) -> None:
    available = 1024 * int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0])
    with tempfile.TemporaryDirectory() as folder:
        # This one comes first, and pays for reading the compilers and libraries from the disk.
        bench.at_most("the main job, --quick", "", "", timed(bench, "--quick", "-o", folder)[0], 15, " s")
        seconds, memory = timed(bench, "-o", folder)
        bench.at_most("the main job", "", "", seconds, 20, " s")
        bench.at_most("its host memory", f"{memory / 1e9:.1f} GB", f"{available / 1e9:.0f} GB available",
                      100 * memory / available, 50, "%")
        bench.details["results"] = json.loads(Path(folder, "results.json").read_text())
        bench.at_most("measure", "", "", timed(bench, "measure", "-o", f"{folder}/machine.json")[0], 10, " s")
        bench.details["machine"] = json.loads(Path(folder, "machine.json").read_text())
        bench.at_most("run --expr", "", "", timed(bench, "run", "--expr", EXPR, "-n", "1e7", "-o", folder)[0], 5, " s")
