"""The report strings of the math task."""

from spurless.tasks.math.arithmetic.equations import from_prefix, to_infix
from spurless.tasks.registry import ReportStrings

TERMS = ReportStrings(
    model="Solver",
    reference="the commonest training equation",
    reference_title="Majority",
    on_counter="Accuracy on variations of the problems",
    counter_title="Variations of the test problems",
    counter_tile="right on variations of the test problems",
    counter_caveat="The same rules vary the test problems and the training problems, which favours the repair.",
    counter_note="holds variations of the test problems",
    changed_label="another operation",
    card_header="",
    usage='```sh\nspurless predict --model path/to/this/folder "Ann has 7 pens and loses 3. How many now?"\n```',
    format_target=lambda row: to_infix(from_prefix(row.target)) if row.target else row.label,
)
