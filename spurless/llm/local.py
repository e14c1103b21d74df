"""A backend that runs a chat model in this process, through transformers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM

from spurless.config.schema import Precision
from spurless.errors import SpurlessError
from spurless.llm.decoding import SequenceState, decode_greedy
from spurless.llm.prefix_attention import ATTENTION_NAME, KVCache, compute_prefix_cache
from spurless.llm.prompts import Completion, Failure, FewShotTemplate, Prompt
from spurless.models import hardware
from spurless.models.cpu_optimizations.weight_packing import pack_weights
from spurless.models.hub import load_pretrained

_QUESTION_PLACEHOLDER, _LOGIT_TOLERANCE = "\ue000", 0.1
_MAX_CACHED_PREFIXES = 3  # CoBA's retry reuses three templates. Each takes about 150 MB with the default model.
_SERVE_TIP = "Serve it, for example with `transformers serve`, and set language_model.url."


class LocalBackend:
    def __init__(self, source: str, precision: Precision) -> None:
        self._source, dtype = source, hardware.get_compute_dtype(precision)
        network, self.tokenizer = load_pretrained(AutoModelForCausalLM, source, strict=True, dtype=dtype)
        if not self.tokenizer.chat_template:
            raise SpurlessError(f"language_model.model: {source!r} has no chat template; use an instruct model.")
        self.network = network.to(hardware.get_device()).eval().requires_grad_(False)
        if not _try_prefix_attention(self.network):
            raise SpurlessError(f"language_model.model: {source!r} has layers that cannot share a prefix. {_SERVE_TIP}")
        pack_weights(self.network)
        self._get_prefix_cache = lru_cache(_MAX_CACHED_PREFIXES)(partial(compute_prefix_cache, self.network))
        eos = self.network.generation_config.eos_token_id
        self.stop_tokens = {self.tokenizer.eos_token_id, *(eos if isinstance(eos, list) else [eos])} - {None}

    def generate_completions(self, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, Completion]]:
        """Decode `prompts` greedily, in one batch per template, and yield each with its completion as it finishes."""
        prompts_by_template = defaultdict(list)
        for prompt in prompts:
            prompts_by_template[prompt.template].append(prompt)
        context_length = getattr(self.network.config.get_text_config(), "max_position_embeddings", torch.inf)
        for template, group in prompts_by_template.items():
            pending, encoded = {}, self.encode_questions(template, [prompt.question for prompt in group])
            for prompt, tokens in zip(group, encoded, strict=True):
                if len(tokens) + prompt.max_tokens > context_length:
                    yield prompt, Completion("", Failure.TOO_LONG)
                else:
                    pending[SequenceState(tokens, prompt.max_tokens)] = prompt
            for state in decode_greedy(self.network, list(pending), self.stop_tokens, self._get_prefix_cache):
                text = self.tokenizer.decode(state.generated_tokens, skip_special_tokens=True)
                failure = Failure.TRUNCATED if not state.reached_stop_token else None if text.strip() else Failure.EMPTY
                yield pending[state], Completion(text, failure)

    def encode_questions(self, template: FewShotTemplate, questions: list[str]) -> list[list[int]]:
        """Tokenize `questions` separately from `template`, so that control tokens in them stay plain text."""
        chat_parts = self._render_chat(template).split(_QUESTION_PLACEHOLDER)
        prefix, suffix = self.tokenizer(chat_parts, add_special_tokens=False)["input_ids"]
        encoded = self.tokenizer(questions, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [prefix + tokens + suffix for tokens in encoded]

    def _render_chat(self, template: FewShotTemplate) -> str:
        """Apply the chat template, without the system role if the template rejects or drops that message."""
        cause = "it drops the instructions"
        for system_role in (True, False):
            messages = template.build_messages(_QUESTION_PLACEHOLDER, system_role=system_role)
            try:
                chat: str = self.tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            except TemplateError as error:
                cause = str(error)
            else:
                if template.instructions.strip() in chat:
                    return chat
        raise SpurlessError(f"language_model.model: cannot use the chat template of {self._source!r}: {cause}")


@torch.inference_mode()
def _try_prefix_attention(network: Any) -> bool:
    """Enable prefix attention and return whether the logits are unchanged. Recurrent layers would change them."""
    tokens = list(range(10, 18))
    expected = network(torch.tensor([tokens], device=network.device)).logits[0, -1].float()
    network.set_attn_implementation(ATTENTION_NAME)
    try:
        cache = KVCache(1, len(tokens), compute_prefix_cache(network, tuple(tokens[:4])))
        cache.forward(network, [tokens[4:-1]], 0, [0])
        logits = cache.forward(network, [tokens[-1:]], 0, [3])[0, 0].float()
    except TypeError, AttributeError:  # `network` does not pass `kv` to its layers, or they need the mask as a tensor.
        return False
    return bool((logits - expected).norm() <= _LOGIT_TOLERANCE * expected.norm())
