"""Writes a PyTorch profile of 40 marked steps, or of two streams that drift apart. Times are in microseconds.

Usage: write_loop.py compiles|validates|drifts FILE
"""

import json
import sys

case, path = sys.argv[1:]
events, free, now = [], {}, 0


def add(category, name, start, duration, **args):
    events.append(dict(ph="X", cat=category, name=name, pid=1, tid=args.get("stream", 900), ts=start, dur=duration,
                       args=args))


def launch(kernel, duration, stream=7):
    global now
    number, start = len(events) + 1, max(now + 5, free.get(stream, 0))
    add("cuda_runtime", "cudaLaunchKernel", now, 4, correlation=number)
    add("kernel", kernel, start, duration, correlation=number, device=0, stream=stream)
    now, free[stream] = now + 5, start + duration + 1


def step(name, kernels, before=0):
    global now
    start = now
    now += before
    for kernel, duration in kernels:
        launch(kernel, duration)
    add("cuda_runtime", "cudaDeviceSynchronize", now, free[7] - now, correlation=len(events) + 1)
    now = free[7] + 2
    add("user_annotation", name, start, now - start)


for index in range(40):
    if case == "drifts":
        launch("long", 3000)
        launch("short", 2000, stream=9)
        continue
    step(f"ProfilerStep#{index}", [("forward", 1000), ("gradient", 2000), ("update", 500)],
         3_000_000 if case == "compiles" and index == 0 else 0)
    for _ in range(12 if case == "validates" and index % 10 == 9 else 0):
        step("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", [("scores", 900), ("count", 100)], 3000)
with open(path, "w") as file:
    json.dump(dict(schemaVersion=1, deviceProperties=[dict(id=0, name="NVIDIA H200")], traceEvents=events), file)
