import json
import subprocess

import support
from support import Case, needs_ncu, not_under_sanitizer

SIZES = {"square": "4e6", "norm1": "3e7", "madd": "1e5", "triad": "4e6", "dot": "3e7", "stencil": "1000", "spmv": "1e5",
         "gather": "1e5", "matmul": "256"}
METRICS = ["gpu__time_duration.sum", "dram__bytes.sum",
           *(f"sm__sass_thread_inst_executed_op_{kind}{op}_pred_on.sum"
             for kind in "df" for op in ("add", "mul", "fma"))]


@not_under_sanitizer
@needs_ncu
class Counts(Case):
    def test_counted_flops_agree_with_the_hardware(self):
        self.result("run", "square", "--predict")
        for name, size in SIZES.items():
            with self.subTest(name):
                command = ["ncu", "--csv", "--log-file", "counts.csv", "--metrics", ",".join(METRICS),
                           "--kernel-name", "rl_kernel", "--launch-count", "1", "--kill", "yes",
                           support.PROGRAM, "run", name, "-n", size, "--quick", "--config", "brief.conf"]
                subprocess.run(command, capture_output=True)
                seen = json.loads(self.roofline("import", "counts.csv", "--json").stdout)["results"][0]["work"]
                counted = self.result("run", name, "-n", size, "--predict")["work"]["flops"]
                ratio = (seen.get("fp32_flops", 0) + seen.get("fp64_flops", 0)) / counted
                print(f"{name}: ncu counts {ratio:.3f} of our FLOPs")
                self.assertAlmostEqual(ratio, 1, delta=0.05)
