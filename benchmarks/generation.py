"""Local generation against `generate` and `generate_batch`, with the same model, prompts and precision."""

import argparse
import time
from typing import Any

import torch
from transformers import AutoModelForCausalLM, ContinuousBatchingConfig, GenerationConfig

from benchmarks.project import ROOT
from spurless.config.schema import FileSettings
from spurless.config.settings import Settings
from spurless.data.catalogue import open_source
from spurless.examples import shuffle_rows
from spurless.llm.local import LocalBackend
from spurless.llm.prompts import Prompt, format_fields
from spurless.models import hardware
from spurless.repair import text_formatting
from spurless.repair.prompt_templates import get_template


def _time_generate_batch(network: Any, backend: LocalBackend, prompts: list[Prompt]) -> float:
    """Return the seconds per prompt. It takes one token limit for all `prompts`, so it gets their smallest."""
    token_ids = backend.encode_questions(prompts[0].template, [prompt.question for prompt in prompts])
    special_ids = {name: getattr(backend.tokenizer, name) for name in ("eos_token_id", "pad_token_id")}
    config = GenerationConfig(
        max_new_tokens=min(prompt.max_tokens for prompt in prompts), do_sample=False, **special_ids
    )
    batching = ContinuousBatchingConfig(num_blocks=256, block_size=32, max_batch_tokens=512)
    start = time.perf_counter()
    network.generate_batch(token_ids, generation_config=config, continuous_batching_config=batching, progress_bar=False)
    return (time.perf_counter() - start) / len(prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=96)
    parser.add_argument("--every", type=int, default=8, help="the peer runs every Nth prompt, in order of length")
    parser.add_argument("--model", default=Settings().language_model.model)
    arguments, settings = parser.parse_args(), Settings()
    rows = shuffle_rows(
        open_source(ROOT / "data/catalogue/sst2.yaml", FileSettings()).splits["validation"], "generation"
    )
    texts = sorted((text_formatting.detokenize_text(row.texts[0]) for row in rows[: arguments.rows]), key=len)
    prompts = [
        Prompt(get_template("decompose"), format_fields(text=text), text_formatting.estimate_max_tokens(text))
        for text in texts
    ]
    peer_prompts = prompts[arguments.every // 2 :: arguments.every]

    backend, seconds = LocalBackend(arguments.model, settings.precision), {}
    for batch in (peer_prompts, prompts):
        start = time.perf_counter()
        completions = dict(backend.generate_completions(batch))
        seconds[len(batch)] = (time.perf_counter() - start) / len(batch)

    dtype = hardware.get_compute_dtype(settings.precision)
    network = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=dtype).to(hardware.get_device())
    network.generate(torch.tensor([[1, 2]], device=network.device), max_new_tokens=2)  # Reads the weights from disk.
    start, match_count = time.perf_counter(), 0
    for prompt in peer_prompts:
        ids = torch.tensor(backend.encode_questions(prompt.template, [prompt.question]), device=network.device)
        output_ids = network.generate(ids, max_new_tokens=prompt.max_tokens, do_sample=False)[0, ids.shape[1] :]
        match_count += backend.tokenizer.decode(output_ids, skip_special_tokens=True) == completions[prompt].text
    peer_seconds = (time.perf_counter() - start) / len(peer_prompts)
    matches = f"{match_count} completions equal spurless's"
    print(f"RESULT generate, {len(peer_prompts)} prompts in {dtype}: {peer_seconds:.2f} s a row; {matches}")
    batch_seconds = _time_generate_batch(network, backend, peer_prompts)
    print(f"RESULT generate_batch, {len(peer_prompts)} prompts: {batch_seconds:.2f} s a row")
    for prompt_count, row_seconds in seconds.items():
        speedup = peer_seconds / row_seconds
        print(f"RESULT spurless, {prompt_count} prompts: {row_seconds:.2f} s a row, {speedup:.1f} times as fast")


if __name__ == "__main__":
    main()
