"""Starts short LoRA jobs, more at once than there are cores, and prints how many ended in each way.

Usage: crowded.py STARTS
Each is forked once the imports are done, and then starts CUDA, and so the tracer, by itself.
"""

import json
import os
import signal
import sys
from collections import Counter

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, LlamaConfig

AT_ONCE = len(os.sched_getaffinity(0)) * 11 // 8 + 1
HUNG_S = 120


def job() -> None:
    config = LlamaConfig(vocab_size=8192, hidden_size=256, intermediate_size=1024, num_hidden_layers=16,
                         num_attention_heads=4, num_key_value_heads=2, tie_word_embeddings=True, use_cache=False)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.gradient_checkpointing_enable()
    model.enable_input_require_grads()
    model = get_peft_model(model, LoraConfig(r=16, lora_dropout=0.05, target_modules="all-linear")).train()
    optimizer = torch.optim.AdamW([weights for weights in model.parameters() if weights.requires_grad])
    for _ in range(5):
        tokens = torch.randint(config.vocab_size, (2, 128)).cuda()
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()


starts = int(sys.argv[1])
endings: Counter[int] = Counter()
for number in range(starts + AT_ONCE):
    if number >= AT_ONCE:
        endings[os.waitstatus_to_exitcode(os.wait()[1])] += 1
    if number < starts and os.fork() == 0:
        signal.alarm(HUNG_S)
        job()
        sys.exit()
print(json.dumps(endings), flush=True)
