"""The tables of docs/results.md, from the recorded metrics: `python -m benchmarks.tables`."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import regex

from benchmarks.project import ROOT
from benchmarks.repair.table import RECORD, build_repair_rows
from spurless.config.settings import BASELINE, NEW_ROWS
from spurless.files import write_text

RECORDS, PAGE = ROOT / "benchmarks/records", ROOT / "docs/results.md"
NOT_RUN, WORD_STUDY, _RANDOM_BASELINE = "not run", "study_words", "Words drawn at random"
_TABLE_PATTERN = regex.compile(r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)")

type Metrics = dict[str, Any]
type Rows = list[list[str]]

METHODS = {
    "random": "Control",
    "eda": "EDA",
    "auggpt": "AugGPT",
    "autocad": "AutoCAD",
    "coba_vote": "CoBA as published",
    "coba_llm": "CoBA, LLM-Identification",
    "coba": "CoBA by the diagnosis",
    "graft": "Graft",
    "human_cad": "Human-CAD",
}


class Column(NamedTuple):
    heading: str
    set: str
    score: str = "accuracy"


def build_score_rows(metrics: Metrics, columns: Sequence[Column]) -> Rows:
    """Tabulate, for each of `columns`, the baseline's mean over seeds and each method's difference from it."""
    rows = [["", *(column.heading for column in columns)]]
    rows.append(
        [
            "Baseline",
            *(_format_estimate(metrics[BASELINE][column.set]["over_seeds"], column.score) for column in columns),
        ]
    )
    for method, title in METHODS.items():
        if method in metrics:
            gains = (metrics[method][column.set]["over_seeds"]["vs_baseline"][column.score] for column in columns)
            rows.append([title, *(_format_interval(**gain, sign="+") for gain in gains)])
    if missing := [title for method, title in METHODS.items() if method not in metrics]:
        rows.append(["; ".join(missing), *[NOT_RUN] * len(columns)])
    return rows


def build_generation_rows(metrics: Metrics) -> Rows:
    """Tabulate the count and quality of each method's generated rows in `metrics`."""
    rows = [["", "New rows", "With a new label", "Yield", "BLEU to source", "Perplexity"]]
    formats = {"rows": ",", "flipped": ",", "yield": ".0%", "bleu": ".0f", "perplexity": ".0f"}
    for method, title in METHODS.items():
        if summary := metrics.get(method, {}).get(NEW_ROWS):
            rows.append(
                [title, *(format(summary[name], spec) if name in summary else "" for name, spec in formats.items())]
            )
    return rows


def build_duplication_rows(metrics: Metrics) -> Rows:
    """Tabulate the top-word overlap of each pair of models in `metrics`."""
    by_method = metrics["duplication"]
    pairs = [
        [pair.replace("+", ", "), *(f"{by_method[method][pair]:.0%}" for method in ("ig", "lime", "combined"))]
        for pair in by_method["combined"]
    ]
    return [
        ["Models", "IG", "LIME", "Both together"],
        *pairs,
        [_RANDOM_BASELINE, *[f"{metrics['chance']['duplication']:.0%}"] * 3],
    ]


def build_part_of_speech_rows(metrics: Metrics) -> Rows:
    """Tabulate the parts of speech of each model's top words in `metrics`."""
    distributions = {name: member["parts_of_speech"] for name, member in metrics["attribution"].items()}
    distributions[_RANDOM_BASELINE] = metrics["chance"]["parts_of_speech"]
    return [["Model", *map(str.capitalize, next(iter(distributions.values())))]] + [
        [name, *(f"{fraction:.0%}" for fraction in distribution.values())]
        for name, distribution in distributions.items()
    ]


def _format_estimate(estimates: Metrics, score: str) -> str:
    return _format_interval(estimates[score], estimates[f"{score}_low"], estimates[f"{score}_high"])


def _format_interval(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{100 * value:{sign}z.1f} ({100 * low:z.1f} to {100 * high:z.1f})"


@dataclass(frozen=True)
class Table:
    preset: str
    build_rows: Callable[[Metrics], Rows]


def _create_score_table(preset: str, *columns: Column) -> Table:
    return Table(preset, partial(build_score_rows, columns=columns))


_IN_DOMAIN, _VALIDATION = Column("In domain", "test"), Column("Validation", "validation")
_VALIDATION_REVISED = Column("Validation, both right", "validation_revised", "both_right")
_GENDER = [Column(f"Gender gap, {kind}", f"gender_{kind}", "probability_gap") for kind in ("people", "identity")]
_AMAZON, _YELP, _CR = Column("Amazon", "amazon"), Column("Yelp", "yelp"), Column("CR", "cr")
_SIDES = [Column(f"Revised {side}, both right", f"revised_{side}", "both_right") for side in ("premise", "hypothesis")]
_REVISED = Column("Revised, both right", "revised", "both_right")
TABLES = {
    "snli": _create_score_table("study_snli", _IN_DOMAIN, *_SIDES, _VALIDATION, _VALIDATION_REVISED),
    "snli_rows": Table("study_snli", build_generation_rows),
    "imdb": _create_score_table("study_imdb", _IN_DOMAIN, _REVISED, _VALIDATION, _VALIDATION_REVISED),
    "imdb_elsewhere": _create_score_table("study_imdb", _AMAZON, _YELP, *_GENDER),
    "imdb_rows": Table("study_imdb", build_generation_rows),
    "sst2": _create_score_table("study_sst2", _IN_DOMAIN, _AMAZON, _YELP, _CR, *_GENDER, _VALIDATION),
    "sst2_rows": Table("study_sst2", build_generation_rows),
    "duplication": Table(WORD_STUDY, build_duplication_rows),
    "parts_of_speech": Table(WORD_STUDY, build_part_of_speech_rows),
}


def render_table(table: Table) -> str:
    """Render `table` as Markdown from its recorded metrics."""
    if not (path := RECORDS / f"{table.preset}.json").exists():
        return f"{NOT_RUN.capitalize()}.\n"
    return format_table(table.build_rows(json.loads(path.read_bytes())["metrics"]))


def format_table(cells: Rows) -> str:
    """Return `cells`, whose first row is the header, as Markdown."""
    header, *rows = cells
    return "".join(map(_format_row, [header, ["---"] * len(header), *rows]))


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def update_tables(page: str) -> str:
    """Return `page` with every marked table regenerated."""
    tables = {name: render_table(table) for name, table in TABLES.items()}
    tables["repair"] = format_table(build_repair_rows(json.loads(RECORD.read_bytes())))
    return _TABLE_PATTERN.sub(lambda match: f"{match[1]}\n{tables[match[2]]}\n{match[3]}", page)


def main() -> None:
    write_text(PAGE, update_tables(PAGE.read_text(encoding="utf-8")))


if __name__ == "__main__":
    main()
