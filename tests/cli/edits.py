"""Each fix, as `try` writes it into programs of many shapes. It prints how many cases it has checked."""

import json
import random
import subprocess
import sys
from pathlib import Path

EDITS = Path(__file__).resolve().parents[2] / "src/trial/python/edits.py"
LOOP = """import torch
model = make()
for batch in loader:
    out = model(batch)
    loss = out.mean()
    loss.backward()
"""

# The fixes, the program, and either what it becomes or a part of the obstacle.
CASES = [
    ("tf32", "import os\nimport torch.nn\nrun()\n",
     'import os\nimport torch.nn\ntorch.set_float32_matmul_precision("high")\nrun()\n'),
    ("other-attention", "from torch import nn",
     "from torch import nn\nimport torch\ntorch.backends.cuda.enable_cudnn_sdp(False)\n"),
    ("tf32 autocast", "a = TrainingArguments('é', tf32=False)\n", "a = TrainingArguments('é', tf32=True, bf16=True)\n"),
    ("autocast", "L.Trainer()\n", 'L.Trainer(precision="bf16-mixed")\n'),
    ("loader-workers=6", "a = DataLoader(\n    rows,  # (all)\n    num_workers=args.jobs,\n)\n",
     "a = DataLoader(\n    rows,  # (all)\n    num_workers=6, pin_memory=True,\n)\n"),
    ("loader-workers=6", "DataLoader((rows))\nDataLoader(stream)\n",
     "DataLoader((rows), num_workers=6, pin_memory=True)\nDataLoader(stream)\n"),
    ("fused-optimizer", "optim.AdamW(p, foreach=True)\n", "optim.AdamW(p, foreach=None, fused=True)\n"),
    ("no-checkpointing", "a = 1\nm.gradient_checkpointing_enable()\nif a:\n    m.gradient_checkpointing_enable()\n",
     "a = 1\nif a:\n    pass\n"),
    ("static-cache", "m.generate(**inputs)\n", 'm.generate(**inputs, cache_implementation="static")\n'),
    ("half-adapters", "get_peft_model(m, c)\n", "get_peft_model(m, c, autocast_adapter_dtype=False)\n"),
    ("compile", LOOP, LOOP.replace("for ", "model.compile()\nfor ")),
    ("channels-last", LOOP, LOOP.replace("for ", "model.to(memory_format=torch.channels_last)\nfor ")),
    ("autocast compile-graphs", LOOP, """import torch
model = make()
model.compile(mode="reduce-overhead")
for batch in loader:
    torch.compiler.cudagraph_mark_step_begin()
    with torch.autocast("cuda", dtype=torch.bfloat16):
        out = model(batch)
        loss = out.mean()
    loss.backward()
"""),
    ("autocast", LOOP.replace("out.mean()", 'f("""a\nb""")'), "string of several lines"),
    ("autocast", "import torch\nfor b in l:\n    model(b).sum().backward()\n", "both the forward and the backward"),
    ("autocast", "import torch\nfor b in l: out = model(b)\n", "shares its line"),
    ("fused-optimizer", "build_optimizer(p)\n", "not in the program's own files"),
    ("loader-workers=2", "DataLoader(row for row in rows)\n", "valid Python")]


def edit(fixes, content):
    path = Path("train.py").resolve()
    path.write_bytes(content)
    report = {"main": str(path), "files": [str(path)], "trains": True, "loaders": [[str(path), 1]],
              "models": [{"file": str(path), "function": "<module>", "name": "model"}]}
    Path("report").write_text(json.dumps(report))
    subprocess.run([sys.executable, "-B", EDITS, "report", ".", *fixes.split()], check=True)
    assert path.read_bytes() == content
    obstacle = json.loads(Path("edits.json").read_text()).get("obstacle")
    if obstacle:
        return obstacle
    subprocess.run(["git", "apply", "--whitespace=nowarn", "patch"], check=True)
    assert path.read_bytes() == Path("0").read_bytes()
    return path.read_bytes()


def as_saved(text, style):
    """As editors save it: with a byte order mark, Windows's line ends, or tabs."""
    text = text.replace("    ", "\t") if style & 1 else text
    return ("\ufeff" * (style >> 1 & 1) + (text.replace("\n", "\r\n") if style & 4 and "\n" in text else text)).encode()


dice = random.Random(29)
for fixes, before, after in CASES:
    for style in (0, dice.randrange(1, 8) & (7 if "\n" in before else 3)):
        got = edit(fixes, as_saved(before, style))
        assert after in got if isinstance(got, str) else got == as_saved(after, style), (fixes, style, got)
print(len(CASES))
