"""The FLOPs and bytes that `roofline trace` gives, against separate counts. KEEP_RECORDINGS names a folder for the
recording."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from support import Case, needs, not_under_sanitizer

PROGRAM = Path(__file__).resolve().with_name("work.py")
TOLERANCE = 0.01

# The lengths of the ragged sequences put their true count 14% above that of equal ones.
LEAST_SHARE_OF_BOUND = 0.8


def counted(kernels, truth):
    return sum(kernel.get(truth["key"], 0) for kernel in kernels
               if kernel.get("where", {}).get("line") == truth["line"]
               and re.search(truth["operator"], kernel["where"].get("operator", "")))


@not_under_sanitizer
class Work(Case):
    @needs("torch")
    def test_work_is_within_one_percent_of_a_separate_count(self):
        folder = Path(os.environ.get("KEEP_RECORDINGS", "."))
        folder.mkdir(parents=True, exist_ok=True)
        done = self.roofline("trace", "--machine", "h100", "--record", folder / "work.trace", "-o", "work.json",
                             sys.executable, PROGRAM, timeout=180)
        if "KEEP_RECORDINGS" in os.environ:
            shutil.copy("truth.json", folder / "work.truth.json")
        kernels = json.loads(Path("work.json").read_text())["results"][0]["profile"]["kernels"]
        written = json.loads(Path("truth.json").read_text())
        print(f"\n{done.stdout}{'':34}{'counted':>12}{'true':>12}")
        for truth in written["truths"]:
            count = counted(kernels, truth)
            ratio = count / truth["value"]
            print(f"{truth['name']:28}{truth['key']:6}{count:12.5g}{truth['value']:12.5g}{ratio:8.3f}", flush=True)
            with self.subTest(truth["name"]):
                self.assertGreaterEqual(ratio, LEAST_SHARE_OF_BOUND if truth["at_least"] else 1 - TOLERANCE)
                self.assertLessEqual(ratio, 1 + TOLERANCE)
        self.assertFalse(written["failures"], "\n".join(written["failures"].values()))
