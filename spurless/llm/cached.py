"""The language model interface that the pipeline uses, with a persistent cache of replies."""

import hashlib
import json
import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from pathlib import Path

from spurless.config import paths
from spurless.config.settings import Settings
from spurless.errors import SpurlessError
from spurless.execution.console import create_progress_bar
from spurless.execution.executor import Loader, ShardRunner, run_in_process, split_into_shards
from spurless.llm.prompts import Completion, Prompt
lazy from spurless.llm.endpoint import EndpointBackend
lazy from spurless.llm.local import LocalBackend
lazy from spurless.models.hardware import resolve_precision

type _CompletionBatch = list[tuple[Prompt, Completion]]
CACHE_VARIABLE = "SPURLESS_REPLY_CACHE"
_LOCK_TIMEOUT_SECONDS, _SHARD_SIZE, _MIN_FAILURES_TO_STOP = 60, 96, 5
# Caches from earlier releases hold failed replies as empty texts.
_SELECT_REPLY = "SELECT text FROM replies WHERE key = ? AND text != ''"
_default_cache_path = ContextVar("default_cache_path", default=paths.REPLIES)
_logger = logging.getLogger(__name__)


def use_reply_cache(path: Path) -> AbstractContextManager[object]:
    """Make `path` the cache of each `LanguageModel` created in the `with` block, unless `CACHE_VARIABLE` is set."""
    return _default_cache_path.set(path)


class LanguageModel:
    def __init__(self, settings: Settings, run_shards: ShardRunner = run_in_process) -> None:
        self._settings, self._model, self._run_shards = settings, settings.language_model, run_shards
        self._cache_path = Path(os.environ.get(CACHE_VARIABLE) or _default_cache_path.get())
        self._has_usable_reply = False

    def generate_texts(self, prompts: Sequence[Prompt], description: str) -> list[str]:
        """Return one text for each of `prompts`, empty where the reply failed. Only usable replies are cached."""
        keys = {prompt: self._compute_cache_key(prompt) for prompt in prompts}
        failure_counts = Counter[str]()
        with self._open_cache() as cache:
            texts = {prompt: text for prompt, key in keys.items() for (text,) in cache.execute(_SELECT_REPLY, [key])}
            if pending := keys.keys() - texts.keys():
                with create_progress_bar(description, len(pending)) as progress_bar:
                    for batch in self._generate_batches(keys, pending):
                        usable = {prompt: reply.text.strip() for prompt, reply in batch if not reply.failure}
                        with cache:
                            rows = [(keys[prompt], text) for prompt, text in usable.items()]
                            cache.executemany("REPLACE INTO replies VALUES (?, ?)", rows)
                        texts |= usable
                        failure_counts.update(reply.failure for _, reply in batch if reply.failure)
                        progress_bar.update(len(batch))
        self._has_usable_reply |= bool(texts)
        if failure_counts:
            self._report_failures(failure_counts, len(keys), description)
        return [texts.get(prompt, "") for prompt in prompts]

    def _generate_batches(self, prompts: Iterable[Prompt], pending: set[Prompt]) -> Iterator[_CompletionBatch]:
        """Generate replies for the `pending` subset of `prompts`, in batches that are cached together."""
        if self._model.url:
            endpoint = EndpointBackend(self._model.model, self._model.url, self._settings.endpoint)
            return ([pair] for pair in endpoint.generate_completions(list(filter(pending.__contains__, prompts))))
        # Rounding depends on a prompt's batch, so all `prompts` are sharded and the shards stay the same on resume.
        ordered = sorted(prompts, key=lambda prompt: (prompt.template.instructions, prompt.max_tokens))
        shards = {
            index: remaining
            for index, shard in split_into_shards(ordered, _SHARD_SIZE).items()
            if (remaining := [prompt for prompt in shard if prompt in pending])
        }
        return (batch for _, batch in self._run_shards(self._local_loader, _generate_shard, shards))

    @cached_property
    def _local_loader(self) -> Loader[LocalBackend]:
        return Loader(partial(LocalBackend, precision=resolve_precision(self._settings.precision)), self._model.model)

    @cached_property
    def _model_identity(self) -> object:
        if self._model.url:
            return self._model.model, self._model.url
        # A directory's weights, tokenizer and chat template can change under one name.
        files = sorted(filter(Path.is_file, Path(self._model.model).glob("*")))
        file_stats = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return self._model.model, self._settings.precision, files and (self._model.checksum or file_stats)

    def _compute_cache_key(self, prompt: Prompt) -> bytes:
        return hashlib.sha256(json.dumps([self._model_identity, prompt.messages, prompt.max_tokens]).encode()).digest()

    def _report_failures(self, failure_counts: Counter[str], prompt_count: int, description: str) -> None:
        """Log the causes, or raise `SpurlessError` if the model has given no usable reply at all."""
        causes = "; ".join(f"{count} {failure}" for failure, count in failure_counts.most_common())
        message = (
            f"language_model.model: {self._model.model!r} gave no usable reply to "
            f"{failure_counts.total()} of {prompt_count} prompts while {description}: {causes}."
        )
        if not self._has_usable_reply and prompt_count >= _MIN_FAILURES_TO_STOP:
            raise SpurlessError(message)
        _logger.warning(message)

    @contextmanager
    def _open_cache(self) -> Iterator[sqlite3.Connection]:
        self._cache_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._cache_path, timeout=_LOCK_TIMEOUT_SECONDS)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, text TEXT NOT NULL)")
                yield cache
        except sqlite3.DatabaseError as error:
            raise SpurlessError(f"Cannot use the reply cache {self._cache_path}: {error}.") from error


def _generate_shard(backend: LocalBackend, prompts: Sequence[Prompt]) -> _CompletionBatch:
    return list(backend.generate_completions(prompts))
