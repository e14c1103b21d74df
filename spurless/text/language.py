"""Language detection. The judge and the default models require English."""

from collections.abc import Sequence

import regex
lazy import py3langid

_MIN_ENGLISH_FRACTION = 0.6
_MAX_CHARACTERS = 1000
_NON_LATIN_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)


def has_non_latin_script(text: str) -> bool:
    """Return whether `text` contains a letter outside the Latin script."""
    return bool(_NON_LATIN_LETTER.search(text))


def is_english(texts: Sequence[str]) -> bool:
    """Return whether most of `texts` are English, weighted by length since short texts are often misclassified."""
    prefixes = [text[:_MAX_CHARACTERS].lower() for text in texts]
    english_length = sum(len(text) for text in prefixes if py3langid.classify(text)[0] == "en")
    return english_length >= _MIN_ENGLISH_FRACTION * sum(map(len, prefixes))
