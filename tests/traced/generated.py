"""Random Python programs, in which the interpreter itself says where each launch and each pause is.

Usage: generated.py run SEED          under the tracer; it writes pauses.json
       generated.py check RECORDING REPORT
"""
import ctypes
import json
import os
import random
import struct
import sys
import threading
import time

PAUSE_US = 5000
# The tracer tells activities by these files, and must keep the user's line under each.
LIBRARIES = ["/site-packages/torch/nn/modules/module.py", "/site-packages/torch/utils/data/_utils/fetch.py",
             "/site-packages/torch/_dynamo/convert_frame.py", "/site-packages/torch/serialization.py"]


def caller():
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}@{frame.f_lineno}"


class Writer:
    def __init__(self, dice):
        self.dice, self.lines, self.pauses = dice, [], 4

    def add(self, depth, *lines):
        gap = self.dice.choice([0] * 12 + [1, 2, 130, 300])
        self.lines += [""] * gap + ["    " * depth + line for line in lines]

    def statement(self, depth):
        pick = self.dice.choice
        if self.pauses and self.dice.random() < 0.15:
            self.pauses -= 1
            return self.add(depth, f"start = mark(); gpu.play_compute({PAUSE_US}); paused(start)")
        launch = "gpu.play_launch(here(), 1)"
        self.add(depth, *pick([
            [launch], [f"[{launch} for _ in range(2)]"], [f"sum({launch} for _ in range(2))"],
            [f"(lambda: {launch})()"], [f"libraries[{self.dice.randrange(len(LIBRARIES))}](here())"],
            ["x = (1 +", f"     {launch} +", "     2)"], [f"x = [{', '.join(['len(libraries)'] * 90)}]; {launch}"]]))

    def block(self, depth):
        for _ in range(self.dice.randint(1, 3)):
            kind = self.dice.randrange(12) if depth < 4 else -1
            name = self.dice.choice(["f", "größe", "関数"])
            heads = {0: ["for _ in range(2):"], 1: ["if libraries:"], 2: ["with threading.Lock():"], 3: ["try:"],
                     4: [f"def {name}():"], 5: [f"def {name}():", "    yield 1"], 6: ["class C:"],
                     7: [f"def {name}():"]}
            if kind not in heads:
                self.statement(depth)
                continue
            self.add(depth, *heads[kind])
            self.block(depth + 1)
            self.add(depth, *{3: ["finally:"], 4: [f"{name}()"], 5: [f"list({name}())"],
                              7: [f"in_thread({name})"]}.get(kind, ["pass"]))
            if kind == 3:
                self.block(depth + 1)


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def run(seed):
    """Each program is freed before the next is compiled, so their objects share addresses."""
    dice, pauses, gpu = random.Random(seed), [], ctypes.CDLL(os.environ["FAKE_CUPTI"])
    libraries = [eval(compile("lambda name: gpu.play_launch(name, 1)", file, "eval"), {"gpu": gpu})
                 for file in LIBRARIES]
    helpers = dict(gpu=gpu, libraries=libraries, threading=threading, in_thread=in_thread,
                   here=lambda: caller().encode(), mark=time.monotonic_ns,
                   paused=lambda start: pauses.append((start, threading.current_thread() is main, caller())))
    main = threading.current_thread()
    gpu.play_start()
    gpu.play_launch(helpers["here"](), 1)
    for index in range(25):
        writer = Writer(dice)
        for _ in range(3):
            writer.block(0)
        exec(compile("\n".join(writer.lines), f"/own/ü{index % 3}.py", "exec"), dict(helpers))
    for index in range(300):
        exec(compile("\n" * dice.randrange(9) + "gpu.play_launch(here(), 1)", f"/own/{index % 7}.py", "exec"), helpers)
    gpu.play_wait()
    with open("pauses.json", "w") as file:
        json.dump(pauses, file)


def read_samples(path):
    """Those of the first thread, each as its time and its line, in the layout of src/record/record.h."""
    data, at, places, samples = open(path, "rb").read(), 0, {}, []
    while at < len(data):
        value, start, end, correlation, lane, kind, _ = struct.unpack_from("=QqqIHBB", data, at)
        text = data[at + 32:at + 32 + value] if kind >= 32 else b""
        at += 32 + (len(text) + 31) // 32 * 32
        if kind == 44:
            file = text.decode().splitlines()[0]
            places[correlation] = places.get(end) if "/lib/python3" in file else f"{file}@{start & 0xFFFFFFFF}"
        elif kind == 10 and lane == 1:
            samples.append((end, correlation))
    return [(when, places[place]) for when, place in samples]


def check(recording, report):
    kernels = json.load(open(report))["results"][0]["profile"]["kernels"]
    wrong = [kernel for kernel in kernels if kernel["full_name"] != "{file}@{line}".format(**kernel["where"])]
    assert len(kernels) > 150 and not wrong, (len(kernels), wrong[:3])
    # A sample is taken between its own time and the next one's. The margin is for the call to start.
    samples, checked = read_samples(recording), 0
    for start, is_main, line in json.load(open("pauses.json")):
        for (when, seen), (following, _) in zip(samples, samples[1:]):
            if is_main and start + 100000 < when and following < start + 1000 * PAUSE_US:
                assert seen == line, (seen, line)
                checked += 1
    assert checked > 20, checked


if sys.argv[1] == "run":
    run(int(sys.argv[2]))
else:
    check(*sys.argv[2:])
