"""The endpoint backend against a real `transformers serve` process on loopback."""

import subprocess
import sys
import time
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

from spurless.llm.endpoint import EndpointBackend
from spurless.llm.prompts import FewShotTemplate, Prompt
from tests.support.rows import make_reviews, make_settings
from tests.support.workspace import find_free_port, is_listening

TEMPLATE = FewShotTemplate("Repeat the text.", (("the room", "the room"),))
PROMPTS = [
    Prompt(TEMPLATE, " ".join([row.texts[0]] * (1 + index % 3)), 3 + 5 * index)
    for index, row in enumerate(make_reviews(4))
]


def test_endpoint_backend_with_real_server_matches_generate(tiny_model_factory, tmp_path):
    port, directory = find_free_port(), tiny_model_factory("chat-llama")
    command = [Path(sys.executable).with_name("transformers"), "serve", directory]
    command += ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32", "--device", "cpu"]
    settings = make_settings({"endpoint.concurrency": 2}).endpoint
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.2)
            backend = EndpointBackend(str(directory), f"http://127.0.0.1:{port}/v1", settings)
            completions = dict(backend.generate_completions(PROMPTS))
        finally:
            server.kill()
    assert len(completions) == len(PROMPTS)
    network, tokenizer = AutoModelForCausalLM.from_pretrained(directory), AutoTokenizer.from_pretrained(directory)
    for prompt, completion in completions.items():
        encoded = tokenizer.apply_chat_template(prompt.messages, add_generation_prompt=True, return_tensors="pt")
        output = network.generate(encoded["input_ids"], max_new_tokens=4 * prompt.max_tokens, do_sample=False)
        output_ids = output[0, encoded["input_ids"].shape[1] :]
        assert completion.text.strip() == tokenizer.decode(output_ids, skip_special_tokens=True).strip()
        assert (completion.failure is None) == (output_ids[-1] == tokenizer.eos_token_id)
