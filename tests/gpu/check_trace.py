import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import support
from support import Case, by, needs_ncu, not_under_sanitizer

SOURCE = Path(__file__).resolve().parents[2] / "bench/planted/planted.cu"
PRODUCT = "import torch; a = torch.rand(4096, 4096, device='cuda').bfloat16(); [(a @ a).sum().item() for _ in range(9)]"

SAVING = 'echo run >>log; echo half >checkpoint; "$@" && echo whole >checkpoint'


@not_under_sanitizer
@unittest.skipUnless(shutil.which("nvcc"), "it needs nvcc")
class Trace(Case):
    @classmethod
    def setUpClass(cls):
        subprocess.run(["nvcc", "-O2", "-arch=native", SOURCE, "-o", "planted"], check=True)
        subprocess.run(["nvcc", "-O3", "-lineinfo", "-arch=native", SOURCE.with_name("kernels.cu"), "-o", "kernels"],
                       check=True)

    def traced(self, *arguments, **options):
        done = self.roofline("trace", "--json", *arguments, input="\n", timeout=120, **options)
        self.told = done.stderr
        return json.loads(done.stdout)["results"]

    def traced_twice(self, flag, *program, **options):
        """Only the first run's files are left."""
        Path("log").unlink(missing_ok=True)
        results = self.traced(flag, "--", "sh", "-c", SAVING, "job", *program, **options)
        self.assertEqual([Path(name).read_text() for name in ("log", "checkpoint")], ["run\n", "whole\n"])
        return results

    def assert_inside_names_the_line(self, **options):
        first = self.traced_twice("--inside", "./kernels", "strided", **options)[0]["findings"][0]
        self.assertEqual((first["id"], first["where"]["source"].split()[-1]), ("uncoalesced", "uncoalesced"))

    def test_output_stays_the_programs_own(self):
        done = self.roofline("trace", "--", "./planted", "launch-bound", input="\n")
        self.assertRegex(done.stdout, r"\Aready\n[0-9.e-]+ \d+\n\Z")
        self.assertIn("launch-bound (", done.stderr)

    def test_children_are_followed_and_the_stages_add_up(self):
        profile = self.traced("--", "sh", "-c", "./planted host-bound; ./planted too-few-threads")[0]["profile"]
        self.assertEqual(profile["processes"], 2)
        self.assertAlmostEqual(sum(profile["once"].values()) + sum(profile["loop"].values()), profile["wall_s"], 5)

    def test_a_sudden_exit_is_passed_on_with_a_partial_report(self):
        profile = self.traced("--", "./planted", "crash", status=7)[0]["profile"]
        self.assertTrue(profile["partial"])
        self.assertGreater(profile["kernels"][0]["launches"], 10)

    def test_ctrl_c_ends_the_program_and_leaves_a_partial_report(self):
        command = [support.PROGRAM, "trace", "-o", "stopped.json", "--", "./planted", "startup", *["healthy"] * 20]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(3)
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertTrue(json.loads(Path("stopped.json").read_text())["results"][0]["profile"]["partial"])

    def test_exit_in_a_signal_handler_ends_the_program(self):
        for _ in range(3):
            self.assertGreater(self.traced("--", "./planted", "exit-in-handler", status=7)[0]["profile"]["events"], 100)

    def test_symbols_alone_name_the_function_that_launches(self):
        subprocess.run(["nvcc", "-arch=compute_75", "-code=compute_75", SOURCE, "-o", "portable"], check=True)
        result = self.traced("--", "env", "CUDA_CACHE_DISABLE=1", "./portable", "launch-bound")[0]
        self.assertEqual(by("id", result["findings"])["launch-bound"]["where"], {"function": "work"})

    def test_a_failed_launch_voids_the_comparison(self):
        result = self.traced("--cpu", "true", "--", "./planted", "failed-launch")[0]
        self.assertEqual((result["findings"][0]["id"], result["winner"]), ("failed-launch", None))

    def test_the_cpus_command_gives_a_verdict(self):
        result = self.traced("--cpu", "true", "--", "./planted", "startup")[0]
        self.assertEqual(result["winner"], "cpu")
        self.assertIn("startup", by("id", result["findings"]))

    @needs_ncu
    def test_counters_place_the_kernel(self):
        results = self.traced_twice("--counters", "./planted", "too-few-threads")
        self.assertEqual([result["point"]["roof"] for result in results[1:]], ["fp32"], results[0]["notes"])

    @needs_ncu
    def test_inside_by_counters_names_the_line_and_leaves_the_files(self):
        self.assert_inside_names_the_line()
        if "to root alone" in self.told or "to read the counters" not in self.told:
            self.skipTest("counters are not allowed here")
        self.assertNotIn("to patch", self.told)

    def test_inside_by_patching_names_the_line_and_leaves_the_files(self):
        Path("without").mkdir()
        Path("without/ncu").symlink_to(shutil.which("false"))
        path = f"{Path('without').resolve()}:{os.environ['PATH']}"
        self.assert_inside_names_the_line(env={**os.environ, "PATH": path})
        self.assertIn("to patch", self.told)

    def test_paging_is_seen(self):
        finding = by("id", self.traced("--", "./planted", "page-migration")[0]["findings"])["page-migration"]
        self.assertNotEqual(finding["confidence"], "possible")

    @unittest.skipUnless(importlib.util.find_spec("torch"), "it needs PyTorch")
    def test_a_matrix_product_is_placed_without_counters(self):
        trace, product = self.traced("--", sys.executable, "-c", PRODUCT)[:2]
        self.assertEqual(trace["profile"]["framework"], "pytorch")
        self.assertEqual({hook["id"] for hook in trace["profile"]["hooks"] if hook["attached"]},
                         {"python", "autograd", "operators"})
        self.assertEqual((product["work"]["flops"], product["point"]["roof"]), (2 * 4096**3, "tensor-bf16"))
