import json

from support import SANITIZING, Case, by

HOPPER_TENSOR_KERNELS = ["fp16-halves-mma", *(f"{kind}-mma" for kind in ("fp64", "tf32", "bf16", "fp16", "int8")),
                         *(f"{kind}-wgmma" for kind in ("tf32", "bf16", "fp16", "fp8", "int8"))]


class Probes(Case):
    def test_every_probe_checks_its_output_and_stays_within_its_limit(self):
        machine = json.loads(self.briefly("measure", "--only", "gpu,transfer", "--json").stdout)
        gpu = by("id", machine["devices"])["gpu0"]
        self.assertEqual([skip for skip in gpu.get("skipped", []) if not skip.get("absent")], [])
        ceilings = by("id", gpu["ceilings"])
        wanted = {"fp64", "fp32", "int32", "shared", "l1", "l2", "dram", "h2d-pinned", "d2h-pageable", "launch",
                  "graph-replay", "exp-fp32", "dram-latency", "context-start"}
        self.assertEqual(wanted - set(ceilings), set())
        if gpu["architecture"] == "sm_90":
            own = {name for name in ceilings if name.endswith("mma")}
            self.assertEqual(own, {f"tensor-{name}" for name in HOPPER_TENSOR_KERNELS})
        if not SANITIZING:
            self.assertEqual([name for name, found in ceilings.items() if found.get("cause") == "above-limit"], [])
