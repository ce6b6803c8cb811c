"""What the GPU tests share."""

import importlib.util
import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

PROGRAM = "roofline"
SANITIZING = bool(os.environ.get("SANITIZE"))
BRIEF = "quick { sample-time = 0.2ms  warm-up = 0s  time-cap = 0s  largest-copy = 1MiB  workload-time = 0.2s }"


def by(key, entries):
    return {entry[key]: entry for entry in entries}


def needs(name):
    return unittest.skipUnless(importlib.util.find_spec(name), f"it needs {name}")


class Case(unittest.TestCase):
    def roofline(self, *arguments, status=0, sanitizer_says="ERROR SUMMARY: 0 errors", **options):
        log = Path("sanitizer.log")
        sanitizer = ["compute-sanitizer", "--target-processes", "all", "--require-cuda-init", "no", "--log-file", log]
        done = subprocess.run([*sanitizer * SANITIZING, PROGRAM, *arguments], capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        if SANITIZING:
            self.assertIn(sanitizer_says, log.read_text())
        return done

    def printed(self, *arguments):
        """The output of a command that does not use the GPU."""
        return subprocess.check_output([PROGRAM, *arguments], text=True)

    def briefly(self, *arguments, settings="", **options):
        Path("brief.conf").write_text(f"{settings}\n{BRIEF}\n")
        return self.roofline(*arguments, "--quick", "--config", "brief.conf", **options)

    def result(self, *arguments):
        return json.loads(self.briefly(*arguments, "--json").stdout)["results"][0]

    def assert_right_on_gpu(self, result):
        on_gpu = [run for run in result["runs"] if run["device"] != "cpu"]
        self.assertGreaterEqual(len(on_gpu), 3)
        self.assertEqual([run["variant"] for run in on_gpu if not run["time_s"] or run.get("mismatch")], [])
        self.assertIsNotNone(result["winner"], result["verdict"])


not_under_sanitizer = unittest.skipIf(SANITIZING, "it faults on purpose, or needs CUPTI to itself")
needs_ncu = unittest.skipUnless(shutil.which("ncu"), "it needs Nsight Compute")
