"""Infers which columns contain the texts and the label."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from statistics import fmean

import regex

from spurless.config.schema import ColumnSettings
from spurless.data.table import Table, is_repair_column
from spurless.errors import SpurlessError

_TEXT_NAMES = frozenset(
    """text sentence review body message content comment description document utterance tweet query question feedback
    """.split()
)
_LABEL_NAMES = frozenset("label labels category class intent sentiment topic queue target goldlabel polarity".split())
_PAIR_NAMES = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("question1", "question2"),
    ("text", "textpair"),
    ("text", "pair"),
)
# MAWPS prefixes its keys with their types: `sQuestion`, `lEquations` and `lSolutions`.
EQUATION_NAMES = ("equation", "equations", "formula", "expression", "lequations")
ANSWER_NAMES = ("answer", "ans", "result", "solution", "lsolutions")
NUMBERS_NAME = "numbers"
_PROBLEM_NAMES = ("problem", "wordproblem", "text", "question", "body", "squestion", "originaltext")
ALL_TEXT_NAMES = _TEXT_NAMES.union(*_PAIR_NAMES, _PROBLEM_NAMES, ("email", "mail", "sms", "headline", "post"))
ALL_LABEL_NAMES = _LABEL_NAMES.union(EQUATION_NAMES)
_SAMPLE_ROW_COUNT = 2000
_MIN_MEAN_TEXT_BYTES = 12
_LETTER = regex.compile(r"\p{L}")
_ARITHMETIC = regex.compile(r"[\d)%\]] ?[-+*/:x\u00d7\u00f7\u2212] ?[\p{Sc}(\[]? ?\.?\d|[-+*/] +(?:number|n)?\d")
# The affixes that labelling tools add to the name of a field or a question.
_NAME_AFFIX = regex.compile(r"^(?:data|fields|responses)\.|\.responses$")
_UNNAMED = regex.compile(r"|Unnamed: \d+")


def normalize_name(name: str) -> str:
    """Return a key of `name` that ignores case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name.strip()


def is_unnamed(name: str) -> bool:
    """Return whether a header cell is empty, or holds pandas' placeholder for an empty one."""
    return bool(_UNNAMED.fullmatch(name.strip()))


def _get_base_key(name: str) -> str:
    """Normalize `name` without a labelling tool's prefix or suffix: `text` for `data.text`."""
    return normalize_name(_NAME_AFFIX.sub("", name))


def has_label_name(name: str) -> bool:
    """Return whether `name`, with any prefix that it has, is a usual name of a label column."""
    return normalize_name(name) in _LABEL_NAMES


def find_column_index(table: Table, name: str) -> int | None:
    """Return the index of the column `name`, if any. An exact match precedes one that differs in case or symbols."""
    normalizers: tuple[Callable[[str], str], ...] = (str.strip, normalize_name, _get_base_key)
    for normalize in normalizers:
        indices = [index for index, column in enumerate(table.header) if normalize(column) == normalize(name)]
        if len(indices) > 1:
            raise SpurlessError(f"{table.path}: more than one column is named {name.strip()!r}. {list_columns(table)}")
        if indices:
            return indices[0]
    return None


def get_column_index(table: Table, name: str) -> int:
    """Return the index of the column `name`, which must exist."""
    if (index := find_column_index(table, name)) is None:
        raise SpurlessError(f"{table.path} has no column {name!r}. {list_columns(table)}")
    return index


def infer_columns(
    table: Table,
    columns: ColumnSettings,
    text_names: Collection[str] = (),
    label_names: Collection[str] = (),
    slice_names: Collection[str] = (),
) -> ColumnSettings:
    """Return `columns` with the unset text, pair and label columns inferred from `table`. Raise if ambiguous.

    `text_names` and `label_names` restrict the candidates, for an export whose format says where each can be.
    `slice_names` only break ties, so they never change an inference that succeeds without them.
    """
    used_indices = [get_column_index(table, name) for _, name in columns if name]
    if len(set(used_indices)) < len(used_indices):
        raise SpurlessError(f"{table.path}: the same column is named for two roles. {list_columns(table)}")
    sample = table.records[:: len(table.records) // _SAMPLE_ROW_COUNT + 1]
    samples = {
        name: [cell for row in sample if (cell := row.cells[index].strip())]
        for index, name in enumerate(table.header)
        if index not in used_indices and not is_unnamed(name) and not is_repair_column(name, table.header)
    }
    if not text_names:
        columns = _infer_problem_columns(columns, samples)
    samples = {name: cells for name, cells in samples.items() if name != columns.label}
    text, pair, label = columns.text, columns.pair, columns.label
    slices = {table.header[index] for name in slice_names if (index := find_column_index(table, name)) is not None}
    if text is None:
        candidates = {name: cells for name, cells in samples.items() if name in (text_names or samples)}
        names = {_get_base_key(name): name for name in candidates}
        pairs = [(names[left], names[right]) for left, right in _PAIR_NAMES if {left, right} <= names.keys()]
        text, pair = pairs[0] if pairs else (_select_column(table, candidates, "text", bool(text_names), slices), pair)
    if label is None:
        allowed_names = set(label_names or samples) - {text, pair}
        candidates = {name: cells for name, cells in samples.items() if name in allowed_names}
        label = _select_column(table, candidates, "label", bool(label_names), slices)
    return columns.model_copy(update={"text": text, "pair": pair, "label": label})


def _infer_problem_columns(columns: ColumnSettings, samples: dict[str, list[str]]) -> ColumnSettings:
    """Infer the columns of a word problem file, which has equations. The body and the question may be separate."""
    names = {normalize_name(name): name for name in samples}
    equations = [names[key] for key in EQUATION_NAMES if key in names and is_equation_column(samples[names[key]])]
    label = columns.label or (equations[0] if equations and "label" not in names else None)
    if normalize_name(label or "") not in EQUATION_NAMES:
        return columns
    text, pair = columns.text or next((names[key] for key in _PROBLEM_NAMES if key in names), None), columns.pair
    # In the SVAMP study's files, which have a column of numbers, "Question" is the whole problem.
    if not columns.text and text == names.get("question") and "body" in names and NUMBERS_NAME not in names:
        text, pair = names["body"], text
    return columns.model_copy(update={"text": text, "pair": pair, "label": label})


def is_equation_column(cells: Sequence[str]) -> bool:
    """Return whether most `cells` contain an arithmetic operation."""
    return 2 * sum(bool(_ARITHMETIC.search(cell[:200])) for cell in cells) > len(cells)


def _select_column(
    table: Table, samples: dict[str, list[str]], role: str, is_restricted: bool, slices: set[str]
) -> str:
    if is_restricted and len(samples) == 1:
        return next(iter(samples))
    known_names, matches_role = (_TEXT_NAMES, _is_text_column) if role == "text" else (_LABEL_NAMES, _is_label_column)
    named = [name for name in samples if _get_base_key(name) in known_names]
    matching = [name for name in samples if matches_role(samples[name]) and normalize_name(name) != "split"]
    # "query" may hold a flag and "target" a sentence, so a name counts only if the cells are consistent with it.
    plausible = [name for name in named if name in matching] or ([] if matching else named)
    # In a labelling tool's export, `label` beside another label column may be a stale import, so it has no priority.
    exact = [name for name in named if _get_base_key(name) == role and not (is_restricted and role == "label")]
    unprefixed = [name for name in exact if normalize_name(name) == role]
    best = [name for name in exact if name == role] or unprefixed or exact or plausible or named + matching
    if len(best) > 1:
        best = [name for name in best if name not in slices]
    if len(best) == 1:
        return best[0]
    binary_names = [name for name in matching if set(samples[name]) == {"0", "1"}]
    hint = " Several 0/1 columns suggest multi-label data; audit one at a time." if len(binary_names) > 1 else ""
    raise SpurlessError(
        f"{table.path}: cannot tell which column holds the {role}. {list_columns(table)} "
        f"Name it with --{role}, or data.columns.{role} in params.yaml.{hint}"
    )


def _is_text_column(cells: list[str]) -> bool:
    if 2 * len(set(cells)) <= len(cells) or fmean(len(cell.encode()) for cell in cells) < _MIN_MEAN_TEXT_BYTES:
        return False
    return fmean(bool(_LETTER.search(cell)) and (" " in cell or not cell.isascii()) for cell in cells) > 0.5


def _is_label_column(cells: list[str]) -> bool:
    return 1 < len(set(cells)) <= len(cells) / 2


def list_columns(table: Table) -> str:
    """Return a sentence that names the columns of `table`, for an error message."""
    return f"Its columns are {', '.join(repr(name.strip()[:60]) for name in table.header[:60])}."
