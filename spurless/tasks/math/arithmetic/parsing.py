"""Parsing of infix and prefix equations, answers and the SVAMP file format. Input is never executed as code."""

import ast
from collections.abc import Mapping, Sequence
from fractions import Fraction

import regex

from spurless.errors import SpurlessError
from spurless.tasks.math.arithmetic import equations
from spurless.tasks.math.arithmetic.equations import MAX_OPERATORS, OPERATIONS, TOLERANCE, Equation, evaluate_equation
from spurless.tasks.math.arithmetic.numbers import DECIMAL, FRACTION, NUMBER, parse_number
from spurless.tasks.math.arithmetic.problem_text import ProblemText

MAX_CHARACTERS = 1000

_TO_ASCII = str.maketrans("\u00d7\u00b7\u00f7:\u2212\u2013[]{}\uff08\uff09", "**//--()()()")
_AST_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_OPERAND = regex.compile(rf"(?P<fraction>{FRACTION})|(?P<decimal>{DECIMAL})(?P<percent> ?%)?")
_IMPLICIT_MULTIPLICATION = regex.compile(r"(?<=[\d)%]) ?x ?(?=[\d(.])|(?<=[\d)]) ?(?=\()")
_UNKNOWN = regex.compile(r"[a-z]*|\?|_+")
_PREFIX_EQUALITY = regex.compile(r"= (?|(?:[a-z]\w*|\?) (.+)|(.+) (?:[a-z]\w*|\?))")
_CURRENCY = regex.compile(r"\p{Sc} ?")
_SIGNED_NUMBER = regex.compile(rf"-?(?:{FRACTION}|{DECIMAL})")
_INVALID_CHARACTER = regex.compile(r"[^N\d ()+*/-]")
_HUNDREDTH = Fraction(1, 100)
# Aligns 0.333 in an equation with 1/3 in the text.
_ROUNDING_TOLERANCE = Fraction(1, 1000)
# SVAMP files have tokenized text with the placeholders `number0`, `number1` and so on.
PLACEHOLDER = regex.compile(r"\b(?:number|n)(\d{1,2})\b", regex.IGNORECASE)
_TOKEN_GAP = regex.compile(r" (?=[.,?!;:%)](?!\d)|n't\b|'(?:s|ve|re|ll|d|m)\b)|(?<=[$(]) |(?<=\p{L}) (-) (?=\p{L})")


def parse_equation(raw_equation: str, problem: ProblemText) -> Equation:
    """Parse and validate `raw_equation`, aligning its operands with the numbers in `problem` where possible."""
    if len(raw_equation) > MAX_CHARACTERS:
        raise SpurlessError(f"the equation has more than {MAX_CHARACTERS:,} characters")
    text = _CURRENCY.sub("", " ".join(raw_equation.lower().translate(_TO_ASCII).removeprefix("'").split()))
    sides = [side.strip() for side in _remove_prefix_unknown(text).split("=") if not _UNKNOWN.fullmatch(side.strip())]
    if not sides:
        raise SpurlessError("the equation has no number")
    parsed_sides = (_parse_prefix(side) or _parse_infix(side, problem) for side in sides)
    equation, *results = sorted(parsed_sides, key=len, reverse=True)
    if equations.count_operators(equation) > MAX_OPERATORS:
        raise SpurlessError(f"the equation has more than {MAX_OPERATORS} operators")
    if (answer := evaluate_equation(equation)) is None:
        raise SpurlessError("the equation divides by zero")
    if not all(_is_close(answer, evaluate_equation(result)) for result in results):
        raise SpurlessError("the sides of the equation differ")
    return tuple(aligned_token for token in equation for aligned_token in _align_token(token, problem))


def parse_answer(raw_answer: str) -> Fraction | None:
    """Return the first number in `raw_answer`, ignoring any unit, or None if it has no number."""
    match = regex.search(NUMBER, raw_answer[:MAX_CHARACTERS], regex.IGNORECASE)
    return parse_number(match[0]) if match else None


def is_matching_answer(raw_answer: str, expected: Fraction) -> bool:
    """Return whether `raw_answer` equals `expected` in any number format that a spreadsheet exports."""
    text = regex.sub(r"(?<=\d)\s(?=\d{3}\b)", "", raw_answer[:MAX_CHARACTERS])
    if regex.fullmatch(r"-?\d{1,9}(?:\.\d{1,20})?[eE][-+]?\d{1,2}", text):
        return _is_close(expected, Fraction(text))
    decimal_comma_text = regex.sub(r"\.(?=\d{3}\b)", "", text).replace(",", ".")
    return any(_is_close(expected, parse_answer(candidate)) for candidate in (text, decimal_comma_text))


def substitute_placeholders(text: str, numbers: Sequence[str]) -> str:
    """Replace each placeholder in `text` with the element of `numbers` at its index."""

    def get_number(match: regex.Match[str]) -> str:
        if int(match[1]) >= len(numbers):
            raise SpurlessError(f"{match[0]} has no value, since the problem has {len(numbers)} numbers")
        return regex.sub(r"\.0+$", "", numbers[int(match[1])])

    return PLACEHOLDER.sub(get_number, text)


def detokenize_text(text: str) -> str:
    """Remove the spaces that tokenization inserted into `text` around punctuation and clitics."""
    return _TOKEN_GAP.sub(lambda match: match[1] or "", regex.sub(" \u2019 (?=[st]\\b)", "'", text))


def _is_close(exact: Fraction, stated: Fraction | None) -> bool:
    """Compare within TOLERANCE. A non-integer `stated` may also be `exact` rounded to 1 to 3 decimals."""
    if stated is None:
        return False
    return abs(exact - stated) < TOLERANCE or any(round(exact, digits) == stated for digits in (1, 2, 3) if stated % 1)


def _remove_prefix_unknown(text: str) -> str:
    """Return `+ 5 3` for `= x + 5 3` or `= + 5 3 x`, in which the equals sign is a prefix operator too."""
    match = _PREFIX_EQUALITY.fullmatch(text)
    return match[1] if match and (_parse_prefix(match[1]) or _SIGNED_NUMBER.fullmatch(match[1])) else text


def _parse_prefix(text: str) -> Equation | None:
    tokens, missing_operand_count = text.replace("(", " ").replace(")", " ").split(), 1
    for token in tokens:
        if not missing_operand_count or not (token in OPERATIONS or _SIGNED_NUMBER.fullmatch(token)):
            return None
        missing_operand_count += 1 if token in OPERATIONS else -1
    # A single token such as "6/3" is parsed as infix division.
    if missing_operand_count or len(tokens) == 1:
        return None
    return tuple(token if token in OPERATIONS else parse_number(token) for token in tokens)


def _parse_infix(text: str, problem: ProblemText) -> Equation:
    values: dict[str, Fraction] = {}

    def register_value(value: Fraction) -> str:
        values[name := f"N{len(values)}"] = value
        return f" {name} "

    def substitute_operand(match: regex.Match[str]) -> str:
        if not match["fraction"]:
            return register_value(parse_number(match["decimal"]) * (_HUNDREDTH if match["percent"] else 1))
        if regex.fullmatch(r"\d+/\d+", match[0]) and not problem.has_fraction(match[0], parse_number(match[0])):
            return "/".join(register_value(parse_number(part)) for part in match[0].split("/"))
        return register_value(parse_number(match[0]))

    source = _OPERAND.sub(substitute_operand, _IMPLICIT_MULTIPLICATION.sub("*", text)).strip()
    if invalid := _INVALID_CHARACTER.search(source):
        hint = "; write what the unknown equals, such as 7 - 3" if invalid[0].isalpha() else ""
        raise SpurlessError(f"the equation contains {invalid[0]!r}, which is neither a number nor + - * /{hint}")
    try:
        return _flatten_tree(ast.parse(source, mode="eval").body, values)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise SpurlessError("the equation is neither infix, as 7 - 3, nor prefix, as - 7 3") from error


def _flatten_tree(node: ast.expr, values: Mapping[str, Fraction]) -> Equation:
    match node:
        case ast.Name(name):
            return (values[name],)
        case ast.BinOp(left, operator, right) if type(operator) in _AST_OPERATORS:
            return _AST_OPERATORS[type(operator)], *_flatten_tree(left, values), *_flatten_tree(right, values)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _flatten_tree(operand, values)
        case ast.UnaryOp(ast.USub(), ast.Name(name)):
            return (-values[name],)
        case ast.UnaryOp(ast.USub(), operand):
            return "-", Fraction(0), *_flatten_tree(operand, values)
    raise SyntaxError


def _align_token(token: str | Fraction, problem: ProblemText) -> Equation:
    """Express a numeric `token` through a number in `problem`: as a percentage, a negation or a rounded fraction."""
    if isinstance(token, str) or token in problem.values:
        return (token,)
    if 100 * token in problem.percentages:
        return "*", 100 * token, _HUNDREDTH
    if token < 0 and -token in problem.values:
        return "-", Fraction(0), -token
    fractions = (value for value in problem.values if 1000 % value.denominator)
    return (next((value for value in fractions if abs(value - token) < _ROUNDING_TOLERANCE), token),)
