"""Runs that are long enough to be recorded in bursts. Each writes what it truly did to truth.json."""

import ctypes
import json
import os
import sys
import time

gpu = ctypes.CDLL(os.environ["FAKE_CUPTI"])
KERNELS = [f"stage_{letter}".encode() for letter in "abcdefghij"]


def step(kernel_us=2):
    for kernel in KERNELS:
        gpu.play_launch(kernel, kernel_us)


def loop(seconds, body):
    start, steps = time.monotonic(), 0
    while time.monotonic() < start + seconds:
        body(steps)
        steps += 1
    gpu.play_wait()
    return {"steps": steps, "time_s": time.monotonic() - start}


def steady():
    return [loop(1.5, lambda _: step())]


def queued():
    """The GPU is behind the host."""
    return [loop(1.5, lambda _: step(30))]


def pauses():
    due = [time.monotonic() + seconds for seconds in (2.2, 1.6, 1)]

    def body(_):
        step()
        if due and time.monotonic() > due[-1]:
            due.pop()
            gpu.play_compute(400000)  # <- pause
    return [loop(3.2, body)]


def phases():
    def other(_):
        for _ in range(3):
            gpu.play_launch(b"second_a", 2)
            gpu.play_launch(b"second_b", 2)
        gpu.play_launch(b"second_c", 2)
    return [loop(1.5, lambda _: step()), loop(1.5, other)]


gpu.play_start()
with open("truth.json", "w") as file:
    json.dump(globals()[sys.argv[1]](), file)
