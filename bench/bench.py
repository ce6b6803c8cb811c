#!/usr/bin/env python3
"""Prints a Markdown table of roofline's targets and what this machine measures of them."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import cpu
import duration
import gpu
import kernels
import opencl
import prediction
import profiling
import scale
import tracing
import unseen
from harness import Bench

PARTS = {"gpu": gpu.run, "cpu": cpu.run, "duration": duration.run, "prediction": prediction.run,
         "unseen": unseen.run, "tracing": tracing.run, "kernels": kernels.run, "profiling": profiling.run,
         "opencl": opencl.run, "scale": scale.run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the roofline to measure")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--pairs", type=int, default=5, help="interleaved pairs for each comparison with a peer")
    parser.add_argument("--save", type=Path, help="a JSON file for the machine, results and sweeps behind the table")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the recordings and reports")
    options = parser.parse_args()
    print("| Measured | Ours | Against | Figure | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        bench = Bench(options.program, options.pairs, (options.keep or Path(cache)).resolve())
        os.environ["XDG_CACHE_HOME"] = str(bench.kept)
        try:
            for part in options.only:
                PARTS[part](bench)
        finally:
            if options.save:
                options.save.write_text(json.dumps(bench.details))
    judged = [row.met for row in bench.rows if row.met is not None]
    print(f"\n{sum(judged)} of {len(judged)} targets are met.")


if __name__ == "__main__":
    main()
