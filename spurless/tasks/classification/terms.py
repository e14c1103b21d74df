"""The report's strings for classifiers."""

from spurless.tasks.registry import ReportStrings

TERMS = ReportStrings(
    model="Classifier",
    reference="a simple word-counting model (TF-IDF)",
    reference_title="TF-IDF",
    on_counter="Accuracy on edited rows",
    counter_title="A shortcut points the wrong way",
    counter_tile="right when a shortcut misleads",
    counter_caveat="Each edited row gets a misleading shortcut. That favours the repair even if a finding is wrong.",
    counter_note="gives each row a shortcut that points to the wrong label",
    changed_label="a flipped label",
    card_header="---\nlibrary_name: transformers\npipeline_tag: text-classification\n---",
    usage='```python\nfrom transformers import pipeline\n\npipeline("text-classification", "path/to/this/folder")'
    '("your text", truncation=True)\n```',
    format_target=lambda row: row.label,
)
