"""The part of a row that lies within a model's token limit. An edit outside it has no effect on the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched

from spurless.examples import Example, Texts
from spurless.features.base import Feature
from spurless.models.interface import EncodedInput
from spurless.text.tokenization import find_tokens

Encoder = Callable[[Sequence[Texts]], list[EncodedInput]]  # A model's `encode_inputs`.
_ENCODE_BATCH_SIZE = 512


@dataclass(frozen=True)
class Window:
    source: Texts
    bounds: tuple[tuple[int, int], ...]  # The start and end offset of the visible part of each text.

    @property
    def texts(self) -> Texts:
        return tuple(text[start:end] for text, (start, end) in zip(self.source, self.bounds, strict=True))

    def replace_texts(self, edited: Texts) -> Texts:
        """Return the whole texts with `edited` in place of the visible part."""
        texts = list(self.source)
        for segment, (text, (start, end), new_text) in enumerate(zip(self.source, self.bounds, edited, strict=True)):
            if new_text != text[start:end]:
                texts[segment] = " ".join(filter(None, (text[:start].rstrip(), new_text, text[end:].lstrip())))
        return tuple(texts)


def find_windows(
    encode: Encoder, inputs: Sequence[Texts], insertions: Sequence[Sequence[Feature]] | None = None
) -> list[Window]:
    """Return the part of each of `inputs` that `encode` keeps, shortened to leave tokens for its `insertions`."""
    requests = zip(inputs, [()] * len(inputs) if insertions is None else insertions, strict=True)
    windows = []
    for batch in batched(requests, _ENCODE_BATCH_SIZE, strict=False):
        # The insertions go on both ends, so one copy counts toward the limit whichever end the tokenizer truncates.
        paddings = [_get_paddings(texts, features) for texts, features in batch]
        padded = [
            tuple(f"{padding}{text} {padding}".rstrip() for text, padding in zip(texts, row_paddings, strict=True))
            for (texts, _), row_paddings in zip(batch, paddings, strict=True)
        ]
        for (texts, _), row_paddings, encoded in zip(batch, paddings, encode(padded), strict=True):
            bounds = (_find_bounds(text, side, len(row_paddings[side]), encoded) for side, text in enumerate(texts))
            windows.append(Window(texts, tuple(bounds)))
    return windows


def crop_rows(encode: Encoder, rows: Sequence[Example]) -> list[Example]:
    """Return `rows` with only the text that `encode` does not truncate."""
    windows = find_windows(encode, [row.texts for row in rows])
    return [row.replace_texts(window.texts) for row, window in zip(rows, windows, strict=True)]


def _get_paddings(texts: Texts, features: Sequence[Feature]) -> list[str]:
    padded = [feature for feature in features if feature.padding]
    return ["".join(f"{item.padding} " for item in padded if item.segment == side) for side in range(len(texts))]


def _find_bounds(text: str, segment: int, padding_length: int, encoded: EncodedInput) -> tuple[int, int]:
    """Return the offsets of the visible part of `text`, without a partially truncated word."""
    if not encoded.truncated:
        return 0, len(text)
    spans = [span for span in encoded.spans if span and span.segment == segment]
    start = min((span.start for span in spans), default=0) - padding_length
    end = max((span.end for span in spans), default=0) - padding_length
    visible = [token for token in find_tokens((text,)) if start <= token.start and token.end <= end]
    if not visible:
        return 0, 0
    return (0 if start <= 0 else visible[0].start), (len(text) if end >= len(text) else visible[-1].end)
