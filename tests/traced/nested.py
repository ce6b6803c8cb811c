"""Nested loops whose kernels alone do not tell which one is the step. Each has 40 steps."""

import ctypes
import os
import sys

gpu = ctypes.CDLL(os.environ["FAKE_CUPTI"])
STEPS = 40


def repeats():
    """The same kernel runs 100 times in a step, in ten loops of ten."""
    for _ in range(STEPS):
        for _ in range(10):
            for _ in range(9):
                gpu.play_launch(b"scale", 20)
            gpu.play_launch(b"scale", 20)
        gpu.play_launch(b"scale", 20)


def reads():
    """The result is read once in each step, as a log would be."""
    for _ in range(STEPS):
        for _ in range(8):
            gpu.play_launch(b"smooth", 100)
            gpu.play_launch(b"shift", 100)
        gpu.play_launch(b"norm", 5)
        gpu.play_wait()


def logs():
    """Every eighth step has a log, which is heavy enough to pass for a model's head."""
    for step in range(STEPS):
        gpu.play_launch(b"smooth", 100)
        gpu.play_launch(b"shift", 100)
        if step % 8 < 7:
            continue
        gpu.play_launch(b"norm", 50)


def model():
    import torch

    class Layer(torch.nn.Module):
        def forward(self):
            with torch.profiler.record_function("layer"):
                gpu.play_launch(b"attend", 100)
                gpu.play_launch(b"expand", 100)
                gpu.play_wait()

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.ModuleList(Layer() for _ in range(24))

        def forward(self):
            gpu.play_launch(b"embed", 2)
            for layer in self.layers:
                layer()

    return Model()


def layers():
    """Each layer waits, as one that routes tokens to experts does."""
    network = model()
    for _ in range(STEPS):
        network()


def one_pass():
    model()()


gpu.play_start()
globals()[sys.argv[1]]()
gpu.play_wait()
