"""Split texts, and convert between a data set's tokenization style and the plain text that language models expect."""

import regex

from spurless.text.tokenization import tokenize_normalized

_PERIOD = r"(?<!\b(?:\p{L}|(?i:mr|mrs|ms|dr|st|vs)))\."
_CLITIC = r"(?:n't|'s|'re|'ve|'ll|'d|'m)\b"
_TOKENIZED = regex.compile(rf"\w {_CLITIC}|\w [,.;:!?](?: |$)|-lrb-")
_UNTOKENIZED = regex.compile(r"\w[,;!?](?: |$)")
_SENTENCE_END = regex.compile(rf"(?<=(?:[!?]|{_PERIOD})[\"')]?)(?<!\.\.\.)\s+|(?<=\u3002)")
_CLAUSE_END = regex.compile(r"(?<=[,;:]|--)\s+|\s+(?=(?i:although|because|but|though|while|yet)\b)")
_FINAL_PUNCTUATION = regex.compile(r"[\p{P}\s--[\p{Pe}\p{Pf}\"']]*$", regex.VERSION1)
_MIN_PASSAGE_WORDS, _MAX_PASSAGE_WORDS, _MIN_CLAUSE_WORDS = 6, 60, 3


def normalize_texts(texts: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Return a key for `texts` that ignores case and punctuation."""
    return tuple(map(tokenize_normalized, texts))


def detokenize_text(text: str) -> str:
    """Undo Penn Treebank tokenization in `text`."""
    text = " ".join(text.replace("-lrb- ", "(").replace(" -rrb-", ")").replace("`` ", '"').replace(" ''", '"').split())
    return regex.sub(rf" (?={_CLITIC}|[,.;:!?](?: |$))", "", text)


def match_source_style(source: str, text: str) -> str:
    """Give `text` the case and spacing of `source`, which would otherwise identify generated rows."""
    text = text.lower() if source.islower() else text
    if _TOKENIZED.search(source) and not _UNTOKENIZED.search(source):
        text = text.replace("(", "-lrb- ").replace(")", " -rrb-") if "-lrb-" in source else text
        text = regex.sub(rf"(?<=\w)(?={_CLITIC})|(?<=[^\s.])(?=[,;:!?](?: |$)|{_PERIOD}(?: |$))", " ", text)
    return text


def split_passages(text: str) -> list[str]:
    """Split `text` into sentences, the most that a small model handles. Short ones are merged and long ones split."""
    sentences = _merge_short_parts(_SENTENCE_END.split(text), _MIN_PASSAGE_WORDS)
    return [passage for sentence in sentences for passage in _split_long_sentence(sentence.split())]


def split_clauses(sentence: str) -> list[str]:
    """Split `sentence` at punctuation and conjunctions, merging short clauses."""
    return _merge_short_parts(_CLAUSE_END.split(sentence), _MIN_CLAUSE_WORDS)


def strip_final_punctuation(text: str) -> str:
    """Remove trailing punctuation from `text`, except closing brackets and quotes."""
    return _FINAL_PUNCTUATION.sub("", text)


def copy_final_punctuation(source: str, text: str) -> str:
    """Replace the trailing punctuation of `text` with that of `source`."""
    return strip_final_punctuation(text) + source[len(strip_final_punctuation(source)) :]


def _merge_short_parts(parts: list[str], min_words: int) -> list[str]:
    merged: list[str] = []
    for part in filter(None, map(str.strip, parts)):
        if merged and min(len(tokenize_normalized(merged[-1])), len(tokenize_normalized(part))) < min_words:
            merged[-1] += f" {part}"
        else:
            merged.append(part)
    return merged


def _split_long_sentence(words: list[str]) -> list[str]:
    if len(words) <= _MAX_PASSAGE_WORDS:
        return [" ".join(words)]
    middle = len(words) // 2
    candidates = range(middle // 2, middle * 3 // 2)
    boundary = min(candidates, key=lambda index: (words[index - 1][-1] not in ",;:.!?", abs(index - middle)))
    return _split_long_sentence(words[:boundary]) + _split_long_sentence(words[boundary:])


def estimate_max_tokens(text: str, length_ratio: float = 2) -> int:
    """Return a token limit for a reply `length_ratio` times as long as `text`. Counting bytes suits any script."""
    return 24 + round(length_ratio * len(text.encode()) / 4)
