"""The commands that score and rate generated text."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from spurless.cli.output import JsonOption, print_result, print_text
from spurless.cli.project_commands import DirectoryArgument
from spurless.errors import SpurlessError
lazy from spurless.api import rating, scoring
lazy from spurless.text_metrics.results import BleuBreakdown, TextScores

Tokenizer = Literal["auto", "13a", "intl", "zh", "char", "none"]
_REFERENCE_HELP = "Their references, line by line. Repeats; a line may be empty."
_TITLES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "self_bleu": "Self-BLEU",
    "perplexity": "Perplexity",
}
_MIN_STABLE_SEGMENTS = 20


def score(
    hyp: Annotated[Path, Option(metavar="FILE", help="The texts to score, one a line.")],
    ref: Annotated[list[Path] | None, Option(metavar="FILE", help=_REFERENCE_HELP)] = None,
    lm: Annotated[str | None, Option(metavar="DIR_OR_ID", help="A causal language model, for perplexity.")] = None,
    sentences: Annotated[bool, Option("--sentences", help="Score each line alone.")] = False,
    explain: Annotated[bool, Option("--explain", help="Show BLEU's counts, precisions and penalty.")] = False,
    order: Annotated[int | None, Option(metavar="N", help="BLEU's longest n-gram. 4 by default.")] = None,
    weights: Annotated[str | None, Option(metavar="W1,W2,...", help="Of BLEU's orders. Equal by default.")] = None,
    brevity: Annotated[Literal["standard", "linear"], Option(help="BLEU's brevity penalty.")] = "standard",
    smoothing: Annotated[Literal["exp", "none"], Option(help="For an order without a match.")] = "exp",
    tokenizer: Annotated[Tokenizer, Option(help="sacreBLEU's. By default, to suit the script.")] = "auto",
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore letter case in BLEU and chrF.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Compute BLEU, chrF, ROUGE, self-BLEU and perplexity of any texts."""
    bleu = {"order": order, "brevity": brevity, "smoothing": smoothing, "tokenizer": tokenizer, "lowercase": lowercase}
    options: dict[str, Any] = bleu | {"weights": None if weights is None else weights.replace(",", " ").split()}
    segments = scoring.read_segments(hyp, ref or [])
    if sentences:
        results = scoring.score_sentences(*segments, lm=lm, explain=explain, **options)
    else:
        results = [scoring.score(*segments, lm=lm, explain=explain, **options)]
    for result in results:
        print_result(result, as_json, partial(_format_scores, single_line=sentences))


def _format_scores(result: TextScores, single_line: bool) -> str:
    values = {title: value for name, title in _TITLES.items() if (value := getattr(result, name)) is not None}
    breakdown = _format_breakdown(result.working) if result.working else []
    if single_line:
        return "\n".join(["  ".join(f"{title} {value:6.2f}" for title, value in values.items()), *breakdown])
    signatures = {"BLEU": result.signature, "Perplexity": result.perplexity_signature}
    lines = [f"{title:11}{value:7.2f}  {signatures.get(title) or ''}".rstrip() for title, value in values.items()]
    warning = f"Corpus scores are unsteady on fewer than {_MIN_STABLE_SEGMENTS} segments."
    return "\n".join([*lines, *breakdown, *([warning] if result.segments < _MIN_STABLE_SEGMENTS else [])])


def _format_breakdown(bleu: BleuBreakdown) -> list[str]:
    rows = [(o.n, o.total, o.raw, o.clipped, f"{o.precision:.2f}", f"{o.weight:.3g}") for o in bleu.orders]
    header = ("n", "n-grams", "raw", "clipped", "precision", "weight")
    lengths = f"{bleu.hypothesis_length} tokens against {bleu.reference_length} in the closest references"
    table = ["".join(f"{cell:>11}" for cell in row) for row in (header, *rows)]
    return ["", *table, f"Brevity penalty {bleu.brevity_penalty:.4f}: {lengths}.", ""]


def rate(
    directory: DirectoryArgument = Path(),
    out: Annotated[Path | None, Option(metavar="FILE", help="Write a blind sheet: .xlsx or .csv.")] = None,
    rows: Annotated[int, Option(min=1, help="Texts of each method on the sheet.")] = 30,
    read: Annotated[list[Path] | None, Option(metavar="FILE", help="A filled sheet. Repeats, once a rater.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Have people rate generated rows: write a blind sheet, or read filled ones."""
    if bool(out) == bool(read) or (out and as_json):
        raise SpurlessError("Give either --out FILE to write a sheet, or --read FILE [--json] for each filled one.")
    if out:
        path = rating.rating_sheet(out, directory, rows=rows)
        instructions = "fill in fluency (1 unreadable, 5 natural) and the text's label"
        print_text(f"Give each rater a copy of {path}, to {instructions}.")
    else:
        print_result(rating.read_ratings(read or [], directory), as_json)
