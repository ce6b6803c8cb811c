"""Profiles operators with PyTorch's own profiler on the CPU, and gives each a kernel that is named after it.

Usage: profile_operators.py FILE
"""

import json
import sys

import torch

KERNELS = {"aten::index": "index", "aten::_foreach_add_": "long_list", "aten::_foreach_mul_": "short_list",
           "aten::linalg_vector_norm": "norm", "aten::addmm": "sparse", "aten::bmm": "complex",
           "aten::_embedding_bag_forward_only": "bags"}

table, rows, sparse = torch.ones(1000, 64), torch.arange(50), torch.eye(1000).to_sparse()
tensors, waves = [torch.ones(100) for _ in range(40)], torch.ones(1, 16, 16, dtype=torch.complex64)
with torch.profiler.profile(record_shapes=True) as profile:
    table[rows]
    torch._foreach_add_(tensors, 1.5)
    torch._foreach_mul_(tensors[:3], 1.5)
    torch.linalg.vector_norm(table, dim=1)
    sparse @ table
    torch.bmm(waves, waves)
    torch.nn.functional.embedding_bag(rows, table, torch.tensor([0, 25]))
profile.export_chrome_trace(sys.argv[1])

with open(sys.argv[1]) as file:
    trace = json.load(file)
events = trace["traceEvents"]
for number, (operator, kernel) in enumerate(KERNELS.items(), 1):
    call = next(event for event in events if event.get("name") == operator)
    launch = {"ph": "X", "pid": call["pid"], "args": {"correlation": number, "device": 0, "stream": 7}}
    events.append({**launch, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "tid": call["tid"],
                   "ts": call["ts"] + 0.01, "dur": 0.01})
    events.append({**launch, "cat": "kernel", "name": kernel, "tid": 7, "ts": call["ts"] + 1, "dur": 5})
with open(sys.argv[1], "w") as file:
    json.dump(trace, file)
