"""Launch-bound steps that are timed a few at a time, so that several copies can take turns on a noisy host.

Usage: turns.py CASE   prints "ready", and then for each line that it reads the seconds of one turn and its steps.
"""

import sys
import time
from typing import Callable

import torch


def tiny() -> tuple[int, Callable[[], object]]:
    data = torch.rand(1024, device="cuda")
    return 2000, lambda: data * 2


def layers() -> tuple[int, Callable[[], object]]:
    """A small transformer's training step, with deep stacks and a backward pass."""
    model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 4).cuda()
    optimizer, batch = torch.optim.Adam(model.parameters()), torch.rand(4, 32, 64, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return 4, step


steps, step = {"tiny": tiny, "layers": layers}[sys.argv[1]]()
step()
print("ready", flush=True)
for _request in sys.stdin:
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    print(time.perf_counter() - start, steps, flush=True)
