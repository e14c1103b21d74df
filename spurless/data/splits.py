"""Splits in which duplicates stay together and a row keeps its split when the file grows."""

import math
import re
import string
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime

import regex

from spurless.examples import Example
from spurless.seeding import compute_hash

Splits = dict[str, list[Example]]
KeyFunction = Callable[[Example], str]
"""Returns equal keys for rows that count as duplicates."""

MIN_SPLIT_CLASS_SIZE = 5
_ASCII_IGNORED = (string.punctuation + string.whitespace).encode()
_NON_ASCII_IGNORED = regex.compile(r"[[\p{P}\p{Z}\p{Cf}]--\p{ASCII}]+", regex.VERSION1)
# The characters that `compute_split_key` discards although they change a text's meaning.
_SIGNIFICANT_SYMBOL = re.compile(
    r"""(?=[^\w\s])(?:
        (?<!\d)[-\u2010-\u2013][$\u00a3\u20ac]?\.?\d+      # A negative number.
        | != | (?<=\d\ )[-/](?=\ \d)                      # An operator.
        | (?<=\d)[-.,:/]\d+ | (?<![\w.])\.\d+             # A decimal, range, time or fraction.
        | (?<=\b\w)-(?![\w-])                             # A grade, such as A-.
        | [:;]['^-]?(?:[()\[\]/\\]+|[dpo3]\b) | [-.;]_+[-.;]  # An emoticon.
        | [#$%&*+<=>@^|~]
    )""",
    re.VERBOSE,
)


def compute_split_key(row: Example) -> str:
    """Return the text without case, spacing and punctuation. Its hash decides the split, so it must never change."""
    return "\t".join(_strip_punctuation(text) or text for text in row.texts)


def compute_content_key(row: Example) -> str:
    """Return a key of `row` that ignores case, spacing and sentence punctuation, but not signs and emoticons.

    It extends the split key, so duplicates always hash to the same split.
    """
    return "\t".join((compute_split_key(row), *map(_extract_symbols, row.texts)))


def _extract_symbols(text: str) -> str:
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()
    unmatched_parentheses = text.count(")") - text.count("(")  # They are emoticons too, as in "thanks))".
    return f"{' '.join(_SIGNIFICANT_SYMBOL.findall(text))} {unmatched_parentheses}"


def _strip_punctuation(text: str) -> str:
    if not text.isascii():
        text = _NON_ASCII_IGNORED.sub("", unicodedata.normalize("NFKC", text))
    return text.casefold().encode().translate(None, _ASCII_IGNORED).decode()


def split_by_hash(
    rows: list[Example],
    fractions: dict[str, float],
    seed: int,
    groups: Mapping[str, str] | None = None,
    key: KeyFunction = compute_split_key,
) -> Splits:
    """Split `rows` into `fractions` by a hash of their `key`, stratified by label, or of their entry in `groups`."""
    rows_by_id = {row.id: row for row in rows}
    originals = [rows_by_id[row.source_id or row.id] for row in rows]
    hashes = [compute_hash((groups and groups[row.id].casefold()) or key(row), seed) for row in originals]
    stratum_by_hash: dict[str, str] = {}
    for row_hash, row in zip(hashes, originals, strict=True):
        stratum_by_hash[row_hash] = "" if groups else min(row.label, stratum_by_hash.get(row_hash, row.label))
    strata = defaultdict(list)
    for row_hash, stratum in sorted(stratum_by_hash.items()):
        strata[stratum].append(row_hash)
    assignments = dict(pair for members in strata.values() for pair in _assign_hashes(members, fractions))
    splits: Splits = {name: [] for name in ("train", *fractions)}
    for row_hash, row in zip(hashes, rows, strict=True):
        splits[assignments.get(row_hash, "train")].append(row)
    return splits


def _assign_hashes(hashes: list[str], fractions: dict[str, float]) -> Iterable[tuple[str, str]]:
    """Yield (hash, split) pairs. The sorted `hashes` decide, within 0.5 to 1.5 times a split's expected size."""
    if len(hashes) < MIN_SPLIT_CLASS_SIZE:
        return
    quantiles, offset, threshold = [int(row_hash, 16) / 2**64 for row_hash in hashes], 0, 0.0
    for name, fraction in fractions.items():
        threshold, expected = threshold + fraction, fraction * len(hashes)
        count = max(math.ceil(expected / 2), min(bisect_left(quantiles, threshold) - offset, int(1.5 * expected)))
        yield from ((row_hash, name) for row_hash in hashes[:-1][offset : offset + count])
        offset += count


def split_by_time(
    rows: list[Example], fractions: dict[str, float], timestamps: Mapping[str, datetime], cutoff: date | None
) -> Splits:
    """Assign the latest `rows` to the first of `fractions`, and so on. Equal `timestamps` stay in one split."""
    splits: Splits = {}
    remaining = rows
    for name, fraction in fractions.items():
        if name == "test" and cutoff:
            late_ids = {row.id for row in remaining if timestamps[row.id].date() > cutoff}
        else:
            times = sorted(timestamps[row.id] for row in remaining)
            start = times[max(0, len(times) - math.ceil(fraction * len(rows)))] if times else None
            late_ids = {row.id for row in remaining if start and timestamps[row.id] >= start}
        splits[name] = [row for row in remaining if row.id in late_ids]
        remaining = [row for row in remaining if row.id not in late_ids]
    return splits | {"train": remaining}


def drop_overlapping_rows(
    rows: list[Example], others: Iterable[Example], key: KeyFunction = compute_content_key
) -> list[Example]:
    """Drop `rows` whose `key` equals that of one of `others`. An original is dropped together with its revisions."""
    other_keys = set(map(key, others))
    source_ids = {row.source_id or row.id for row in rows if key(row) in other_keys}
    return [row for row in rows if (row.source_id or row.id) not in source_ids]
