"""EDA (Wei and Zou, 2019): synonym replacement, synonym insertion, swaps or deletions in a tenth of a row's words."""

import random
from collections.abc import Callable
from functools import cache

lazy from nltk.corpus import wordnet
lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from spurless.errors import SpurlessError
from spurless.repair.context import RepairContext
from spurless.repair.results import Attempt, RepairResult
from spurless.seeding import create_rng
from spurless.text.tokenization import find_word_spans, remove_spans, replace_spans

SynonymLookup = Callable[[str], list[str]]
_EDIT_FRACTION = 0.1


def build_spec(context: RepairContext) -> RepairResult:
    """Perturb the last text of each of `context.sources`."""
    get_synonyms, attempts = load_wordnet_synonyms(), []
    for row in context.source_rows:
        text = perturb_text(row.texts[-1], get_synonyms, create_rng(context.seed, row.id, "eda"))
        attempts.append(Attempt(row, row.label, (*row.texts[:-1], text), "kept"))
    return context.build_result(attempts, "edited at random")


def load_wordnet_synonyms() -> SynonymLookup:
    """Return a cached synonym lookup, or raise `SpurlessError` if WordNet is not installed."""
    try:
        wordnet.ensure_loaded()
    except LookupError as error:
        raise SpurlessError("eda needs WordNet. Get it with `python -m nltk.downloader wordnet omw-1.4`.") from error
    return _find_synonyms


@cache
def _find_synonyms(key: str) -> list[str]:
    synsets = [] if key in ENGLISH_STOP_WORDS else wordnet.synsets(key)
    return sorted({name.replace("_", " ").lower() for synset in synsets for name in synset.lemma_names()} - {key})


def perturb_text(text: str, get_synonyms: SynonymLookup, rng: random.Random) -> str:
    """Apply one operation, sampled from those that can change `text`."""
    words = find_word_spans((text,))
    count, replaceable = max(1, int(_EDIT_FRACTION * len(words))), [word for word in words if get_synonyms(word.key)]
    operations = ["replace", "insert"] * bool(replaceable) + ["swap", "delete"] * (len(words) > 1)
    replacements = {word: text[word.start : word.end] for word in words}
    match rng.choice(operations or [""]):
        case "replace":
            for word in rng.sample(replaceable, min(count, len(replaceable))):
                replacements[word] = rng.choice(get_synonyms(word.key))
        case "insert":
            for word in rng.choices(words, k=count):
                replacements[word] = f"{rng.choice(get_synonyms(rng.choice(replaceable).key))} {replacements[word]}"
        case "swap":
            for first, second in (rng.sample(words, 2) for _ in range(count)):
                replacements[first], replacements[second] = replacements[second], replacements[first]
        case "delete":
            return remove_spans((text,), rng.sample(words, count))[0]
    return replace_spans(text, replacements)
