#!/usr/bin/env python3
"""The tests that need a GPU. They use the standard library alone, since a GPU node seldom has more.

Usage: test_gpu.py ROOFLINE [PATTERN...]
With SANITIZE=1, every roofline runs under compute-sanitizer, and a complaint from it fails the test.
KEPT_CACHE names a cache folder whose measured machine is used, which saves measuring one.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import support


def main():
    support.PROGRAM = str(Path(sys.argv[1]).resolve())
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in sys.argv[2:]] or None
    tests = loader.discover(str(Path(__file__).parent), "check_*.py")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = os.environ.get("KEPT_CACHE", folder)
        os.chdir(folder)
        found = subprocess.run([support.PROGRAM, "measure", "--only", "fork-join,gpu:start", "--quick", "--json"],
                               stdout=subprocess.PIPE, check=True)
        machine = json.loads(found.stdout)
        if len(machine["devices"]) < 2:
            print(f"GPU tests: {machine.get('no_gpu_reason', 'there is no GPU')}")
            print(f"0 passed, 0 failed, {tests.countTestCases()} skipped")
            return 0
        outcome = unittest.TextTestRunner(verbosity=2).run(tests)
    failed = len({getattr(test, "test_case", test).id() for test, _ in outcome.failures + outcome.errors})
    print(f"{outcome.testsRun - failed - len(outcome.skipped)} passed, {failed} failed, {len(outcome.skipped)} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
