"""Pretrained models from the Hugging Face hub or a directory: safetensors only, and no remote code."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

lazy import transformers
lazy from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache
lazy from safetensors import SafetensorError

from spurless.errors import SpurlessError

SOLVER_ARCHITECTURE = "SpurlessSolver"
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
_NO_PICKLES = "Pickled weights are refused, since loading them can run code; `save_pretrained` writes safetensors."
_ADAPTER_CONFIG = "adapter_config.json"
_MERGE_ADAPTER = (
    "is a PEFT adapter, which lacks the weights of its base model. "
    "Merge them with `merge_and_unload()`, and save the result and its tokenizer with `save_pretrained`."
)
_EXPECTED_MODEL = "Name the directory or the hub name of a Hugging Face model."
_NEEDS_REMOTE_CODE = "needs remote code (`auto_map` in its config.json), which is never run."
_PICKLED_WEIGHT_SUFFIXES = (".bin", ".ckpt", ".pt", ".pth")
_PICKLE_SUFFIXES = (".joblib", ".pickle", ".pkl")
_OTHER_FORMATS = {
    **dict.fromkeys((*_PICKLE_SUFFIXES, ".sav", ".skops"), "a serialized Python object, such as a scikit-learn model"),
    **dict.fromkeys((".h5", ".keras"), "a TensorFlow model"),
    ".gguf": "a GGUF model",
    ".msgpack": "a Flax model",
    ".onnx": "an ONNX model",
}
_LAYOUT_MODEL_TYPES = ("layoutlmv2", "layoutlmv3", "lilt", "markuplm", "tapas")
_UNSUPPORTED_MODEL_TYPES = {
    **dict.fromkeys(("canine", "ibert", "perceiver"), "has no plain table of word embeddings for Integrated Gradients"),
    **dict.fromkeys(_LAYOUT_MODEL_TYPES, "reads a layout or a table with the text"),
}


def is_downloaded(source: str) -> bool:
    """Return whether `source` is a directory or has weights in the hub cache."""
    return Path(source).is_dir() or any(isinstance(try_to_load_from_cache(source, name), str) for name in _WEIGHT_FILES)


def check_available(source: str, key: str) -> None:
    """Raise an error that names the setting `key` if the model `source` cannot be loaded. Reads no weights."""
    if Path(source).is_dir():
        _check_directory(Path(source), key)
    else:
        _check_hub_name(source, key)
    config = read_config(source)
    if config.get("auto_map") and not _is_built_in(config):
        raise SpurlessError(f"{key}: {source!r} {_NEEDS_REMOTE_CODE}")
    if reason := _UNSUPPORTED_MODEL_TYPES.get(model_type := config.get("model_type", "")):
        raise SpurlessError(f"{key}: {source!r} is not supported, since its architecture, {model_type}, {reason}.")


def _check_directory(directory: Path, key: str) -> None:
    has_config = (directory / "config.json").is_file()
    if has_config and any((directory / name).is_file() for name in _WEIGHT_FILES):
        return
    if (directory / _ADAPTER_CONFIG).is_file():
        raise SpurlessError(f"{key}: {directory} {_MERGE_ADAPTER}")
    paths = sorted(directory.iterdir())
    if has_config and any(path.suffix in _PICKLED_WEIGHT_SUFFIXES and path.stem != "training_args" for path in paths):
        hints = [_NO_PICKLES]
    else:
        hints = [f"{path.name} is {_OTHER_FORMATS[path.suffix]}." for path in paths if path.suffix in _OTHER_FORMATS]
        hints += [f"There is a model in {path}." for path in paths if (path / "config.json").is_file()]
    missing_name = _WEIGHT_FILES[0] if has_config else "config.json"
    raise SpurlessError(f"{key}: the directory {directory} has no {missing_name}. {next(iter(hints), _EXPECTED_MODEL)}")


def _check_hub_name(source: str, key: str) -> None:
    if description := _describe_invalid_source(source):
        raise SpurlessError(f"{key}: {source!r} {description}")
    try:
        if is_downloaded(source) or any(file_exists(source, name) for name in _WEIGHT_FILES):
            return
        is_adapter, has_pickles = file_exists(source, _ADAPTER_CONFIG), file_exists(source, "pytorch_model.bin")
    except Exception as error:  # The hub passes on its HTTP client's own errors, which share no base with its own.
        message = f"{key}: {source!r} is not a directory, and the hub does not serve it. {_summarize_error(error)}"
        raise SpurlessError(message) from error
    if is_adapter:
        raise SpurlessError(f"{key}: {source!r} {_MERGE_ADAPTER}")
    hint = _NO_PICKLES if has_pickles else "Check the name; a private model needs `hf auth login`."
    raise SpurlessError(f"{key}: {source!r} is neither a directory nor a hub model with safetensors weights. {hint}")


def _describe_invalid_source(source: str) -> str | None:
    """Return what `source` is if it cannot be a hub name, without a request to the hub."""
    if hub_page := re.match(r"https?://(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)", source):
        return f"is a URL. Name the model as {hub_page[1]!r}."
    if re.match(r"[a-zA-Z][\w+.-]+://", source):
        return f"is a URL, and models are neither fetched from nor called at a URL. {_EXPECTED_MODEL}"
    path = Path(source)
    if path.is_file():
        if path.suffix in _OTHER_FORMATS:
            return f"is a {path.suffix} file: {_OTHER_FORMATS[path.suffix]}. {_EXPECTED_MODEL}"
        if path.suffix in _PICKLED_WEIGHT_SUFFIXES:
            return f"is a {path.suffix} file. {_NO_PICKLES}"
        return f"is a file. {_EXPECTED_MODEL}"
    if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source) or path.suffix in _PICKLE_SUFFIXES:
        return f"does not exist, and is not a hub name. {_EXPECTED_MODEL}"
    return None


def _is_built_in(config: dict[str, Any]) -> bool:
    """Return whether transformers implements the model. Its config may still have an `auto_map`."""
    class_names = config.get("architectures") or []
    has_config_class = config.get("model_type") in transformers.CONFIG_MAPPING
    return has_config_class and all(hasattr(transformers, name) for name in class_names)


def read_config(source: str) -> dict[str, Any]:
    """Return the config.json of `source`, without importing torch."""
    try:
        if Path(source).is_dir():
            path = Path(source, "config.json")
        else:
            cached = try_to_load_from_cache(source, "config.json")
            path = Path(cached if isinstance(cached, str) else hf_hub_download(source, "config.json"))
        return dict(json.loads(path.read_bytes()))
    except Exception as error:  # See `_check_hub_name`.
        raise SpurlessError(f"Cannot read the config.json of {source!r}. {_summarize_error(error)}") from error


def is_solver(source: str) -> bool:
    """Return whether `source` is a word problem solver, after checking that it is available."""
    check_available(source, "The model")
    return SOLVER_ARCHITECTURE in (read_config(source).get("architectures") or [])


def read_classifier_labels(source: str) -> list[str]:
    """Return the labels of the trained classifier `source`. Reject other models, which would get a random head."""
    check_available(source, "The model")
    config = read_config(source)
    if not any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or []):
        raise SpurlessError(f"{source!r} is not a trained text classifier: it is a {config.get('architectures')}.")
    names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}  # transformers does not save its default.
    if len(names) < 2 or config.get("problem_type") not in (None, "single_label_classification"):
        raise SpurlessError(f"{source!r} is a regression or multi-label model; it must choose one label for a text.")
    return [str(names[index]) for index in sorted(names, key=int)]


def load_pretrained(
    auto_class: Any, source: str, *, strict: bool = False, padding_side: str | None = "right", **options: Any
) -> tuple[Any, Any]:
    """Load the network and tokenizer of `source`. `strict` requires all weights; `padding_side=None` is the model's."""
    tokenizer_options = {"padding_side": padding_side} if padding_side else {}
    # Loading an encoder under a new head always prints a table of missing weights.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if strict:
        options["ignore_mismatched_sizes"] = True  # Reported below, by name.
    try:
        network, loading_info = auto_class.from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False, **tokenizer_options)
    except (ImportError, OSError, ValueError, SafetensorError) as error:
        is_corrupt = isinstance(error, SafetensorError | json.JSONDecodeError) and not Path(source).is_dir()
        advice = f" Its download is damaged; `hf cache rm model/{source}` deletes it." * is_corrupt
        cause = _summarize_error(error).rstrip(".")
        raise SpurlessError(f"Cannot load the model {source!r}. {cause}.{advice}") from error
    missing_keys = sorted(loading_info["missing_keys"])
    # A saved model must not refer to remote code. An incomplete numbered layer shows that it does need that code.
    if vars(network.config).pop("auto_map", None) and any(re.search(r"\.\d+\.", name) for name in missing_keys):
        raise SpurlessError(f"The model {source!r} {_NEEDS_REMOTE_CODE}")
    if strict and missing_keys:
        raise SpurlessError(f"The model {source!r} lacks the weights {missing_keys[:5]}.")
    if strict and (names := sorted(name for name, *_ in loading_info["mismatched_keys"])[:5]):
        raise SpurlessError(f"The model {source!r} has weights of other shapes than its config.json gives: {names}.")
    # Without its files, transformers creates a tokenizer of only special tokens, which maps every word to unknown.
    if len(tokenizer) <= 2 * len(tokenizer.all_special_tokens):
        raise SpurlessError(f"The model {source!r} has no tokenizer files. Save its tokenizer to the same directory.")
    return network, tokenizer


def save_tokenizer(tokenizer: Any, directory: Path) -> None:
    """Save `tokenizer` to `directory`. A slow one keeps its vocabulary files: BERTweet's misreads those it writes."""
    tokenizer.save_pretrained(directory)
    source = tokenizer.name_or_path
    for name in () if tokenizer.is_fast else tokenizer.vocab_files_names.values():
        original = Path(source, name) if Path(source).is_dir() else try_to_load_from_cache(source, name)
        if isinstance(original, str | Path) and Path(original).is_file():
            shutil.copyfile(original, directory / name)


def _summarize_error(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
