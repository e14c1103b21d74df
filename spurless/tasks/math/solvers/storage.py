"""Creation, saving and loading of a solver's components."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
lazy import transformers

from spurless.config.schema import SCRATCH, SolverSettings
from spurless.errors import SpurlessError
from spurless.files import StrictModel, read_json, write_json
from spurless.models.hub import SOLVER_ARCHITECTURE, load_pretrained
from spurless.models.token_limits import get_token_limit
from spurless.tasks.math.arithmetic.equations import Equation
from spurless.tasks.math.arithmetic.problem_text import ProblemText
from spurless.tasks.math.solvers.encoders import EmbeddingEncoder, PretrainedEncoder, TokenEncoder
from spurless.tasks.math.solvers.inputs import UNKNOWN_TOKEN, build_word_tokenizer
from spurless.tasks.math.solvers.network import SolverNetwork
from spurless.tasks.math.solvers.vocabulary import OutputVocabulary

_CONFIG, _WEIGHTS, _TOKENIZER, _ENCODER = "config.json", "model.safetensors", "tokenizer.json", "encoder"
_PRETRAINED_PREFIX = "words.network."


class SolverConfig(StrictModel):
    format: Literal[1] = 1
    architectures: tuple[str, ...] = (SOLVER_ARCHITECTURE,)
    solver: SolverSettings
    constants: tuple[Fraction, ...]
    table: tuple[int, int] | None  # The shape of the embedding table, or None with a pretrained encoder.
    blank: str  # The mask token.


class SolverComponents(NamedTuple):
    config: SolverConfig
    network: SolverNetwork
    tokenizer: Tokenizer


def create_components(
    source: str, settings: SolverSettings, train: Sequence[tuple[Equation, ProblemText]]
) -> SolverComponents:
    """Create an untrained solver with the encoder `source` (a model id or `SCRATCH`) and vocabularies from `train`."""
    constants = OutputVocabulary.from_problems((equation, problem.values) for equation, problem in train).constants
    encoder: TokenEncoder
    if source == SCRATCH:
        problems = (problem for _, problem in train)
        tokenizer, mask_token = build_word_tokenizer(problems, not settings.has_tree_decoder), UNKNOWN_TOKEN
        encoder = EmbeddingEncoder(tokenizer.get_vocab_size(), settings.embedding, settings.dropout)
    else:
        encoder, tokenizer, mask_token = _load_pretrained_encoder(source, settings)
    shape = (encoder.embed.num_embeddings, encoder.width) if isinstance(encoder, EmbeddingEncoder) else None
    config = SolverConfig(solver=settings, constants=constants, table=shape, blank=mask_token)
    return _build_components(config, encoder, tokenizer)


def _build_components(config: SolverConfig, encoder: TokenEncoder, tokenizer: Tokenizer) -> SolverComponents:
    mask_id = tokenizer.token_to_id(config.blank) or 0
    return SolverComponents(config, SolverNetwork(encoder, config.solver, len(config.constants), mask_id), tokenizer)


def _load_pretrained_encoder(source: str, settings: SolverSettings) -> tuple[TokenEncoder, Tokenizer, str]:
    network, wrapper = load_pretrained(transformers.AutoModel, source, dtype=torch.float32)
    if not wrapper.is_fast:
        raise SpurlessError(
            f"The model {source!r} has a Python tokenizer, {type(wrapper).__name__}. "
            "A solver's encoder needs a fast one, with a tokenizer.json."
        )
    tokenizer, mask_token = wrapper.backend_tokenizer, wrapper.mask_token or wrapper.pad_token or wrapper.eos_token
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if settings.kind != "constrained":
        tokenizer.enable_truncation(get_token_limit(network, wrapper))
        return PretrainedEncoder(network), tokenizer, mask_token
    weights = network.get_input_embeddings().weight.detach()
    encoder = EmbeddingEncoder(len(weights), weights.shape[1], settings.dropout)
    encoder.embed.load_state_dict({"weight": weights})
    return encoder, tokenizer, mask_token


def save_components(components: SolverComponents, directory: Path) -> None:
    """Write `components` to `directory`; a pretrained encoder goes to a subdirectory in transformers' format."""
    config, network, tokenizer = components
    write_json(directory / _CONFIG, config)
    tokenizer.save(str(directory / _TOKENIZER))
    weights = {key: value for key, value in network.state_dict().items() if not key.startswith(_PRETRAINED_PREFIX)}
    save_file({key: value.to("cpu", copy=True) for key, value in weights.items()}, directory / _WEIGHTS)
    if isinstance(network.words, PretrainedEncoder):
        network.words.network.save_pretrained(directory / _ENCODER)


def load_components(directory: Path) -> SolverComponents:
    """Read the solver that `save_components` wrote to `directory`."""
    try:
        config = read_json(directory / _CONFIG, SolverConfig)
        encoder = EmbeddingEncoder(*config.table, config.solver.dropout) if config.table else _read_encoder(directory)
        components = _build_components(config, encoder, Tokenizer.from_str((directory / _TOKENIZER).read_text("utf-8")))
        network = components.network
        pretrained = {key: value for key, value in network.state_dict().items() if key.startswith(_PRETRAINED_PREFIX)}
        network.load_state_dict(pretrained | load_file(directory / _WEIGHTS))
        return components
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise SpurlessError(f"{directory} is not a complete spurless solver directory. {error}") from error


def _read_encoder(directory: Path) -> PretrainedEncoder:
    transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"use_safetensors": True, "trust_remote_code": False, "dtype": torch.float32}
    return PretrainedEncoder(transformers.AutoModel.from_pretrained(directory.absolute() / _ENCODER, **options))
