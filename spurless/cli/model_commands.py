"""The commands that run a trained model on texts."""

import sys
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from spurless.cli.output import JsonOption, print_result
from spurless.config.device import Device
from spurless.errors import SpurlessError
lazy from spurless.api import inference
lazy from spurless.api.inference import Explanation, Prediction, Solution
lazy from spurless.data.decoding import read_lines

TextsArgument = Annotated[list[str] | None, Argument(help="Texts, instead of --file.")]
FileOption = Annotated[Path | None, Option("--file", metavar="FILE", help="One text a line; - for standard input.")]
PairsOption = Annotated[bool, Option("--pairs", help="Each text is two, separated by a tab.")]
DeviceOption = Annotated[Device, Option("--device", help="auto takes a GPU if there is one.")]
_MAX_CHART_WORDS, _BAR_WIDTH = 10, 20


def predict(
    model: Annotated[str, Option(metavar="DIR_OR_ID", help="A trained classifier or solver, such as models/best.")],
    texts: TextsArgument = None,
    file: FileOption = None,
    pairs: PairsOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Print a label for each text, or an equation and its answer for each word problem.

    With --json, a classifier also gives every label's probability.
    """
    for prediction in inference.predict(model, _read_texts(texts, file), pairs=pairs, device=device):
        print_result(prediction, as_json, _format_prediction)


def explain(
    model: Annotated[list[str], Option(metavar="DIR_OR_ID", help="A trained classifier or solver. Repeats.")],
    texts: TextsArgument = None,
    file: FileOption = None,
    method: Annotated[str, Option(metavar="NAME", help="ig for Integrated Gradients, or lime.")] = "ig",
    steps: Annotated[int | None, Option(min=2, max=1024, help="IG's steps. By default, enough to converge.")] = None,
    samples: Annotated[int, Option(min=10, max=100_000, help="LIME's samples for each text.")] = 1000,
    precision: Annotated[Literal["auto", "fp32", "bf16"], Option(help="auto takes bf16 where it is native.")] = "auto",
    pairs: PairsOption = False,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Show which words lead a model to its label."""
    lines = _read_texts(texts, file)
    options: dict[str, Any] = {"steps": steps, "samples": samples, "precision": precision, "device": device}
    streams = [inference.explain(source, lines, method, pairs=pairs, **options) for source in model]
    for explanation in chain.from_iterable(zip(*streams, strict=True)):
        print_result(explanation, as_json, _format_chart)


def _read_texts(texts: list[str] | None, file: Path | None) -> list[str]:
    if bool(texts) == bool(file):
        raise SpurlessError("Give texts either as arguments or with --file.")
    if file is None:
        return texts or []
    if str(file) == "-":
        return [line.removesuffix("\n") for line in sys.stdin if line.strip()]
    return [line for line in read_lines(file) if line.strip()]


def _format_prediction(result: Prediction | Solution) -> str:
    """Return the label or solution, its probability and the text, separated by tabs."""
    if isinstance(result, Prediction):
        return f"{result.label}\t{result.probability:.3f}\t{result.text}"
    answer = f"no answer: {result.reason}" if result.answer is None else round(result.answer, 10)
    if result.equation is None:
        return f"{answer}\t\t{result.text}"
    return f"{result.equation} = {answer}\t{result.probability:.3f}\t{result.text}"


def _format_chart(explanation: Explanation) -> str:
    if explanation.reason:
        return f"{explanation.text}\n  no answer, by {explanation.model}: {explanation.reason}\n"
    scored_words = [(word.score, word.word) for word in explanation.words if word.score is not None]
    top_words = sorted(scored_words, key=lambda pair: -abs(pair[0]))[:_MAX_CHART_WORDS]
    lines = [f"{explanation.text}\n  {explanation.label}, by {explanation.model}"]
    for score, word in top_words:
        bar = ("+" if score > 0 else "-") * round(_BAR_WIDTH * abs(score) / (abs(top_words[0][0]) or 1))
        lines.append(f"  {score:+8.3f} {bar:{_BAR_WIDTH}} {word}")
    if truncated_count := len(explanation.words) - len(scored_words):
        lines.append(f"  {truncated_count} words are past the model's length limit.")
    return "\n".join(lines) + "\n"
