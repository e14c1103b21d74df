"""The instructions and few-shot examples in prompt_templates.yaml."""

from functools import cache
from pathlib import Path

from spurless.files import read_yaml
from spurless.llm.prompts import FewShotTemplate


@cache
def get_template(*names: str) -> FewShotTemplate:
    """Return the template for the first of `names` that is defined."""
    templates = read_yaml(Path(__file__).with_suffix(".yaml"), dict[str, FewShotTemplate])
    return next(templates[name] for name in names if name in templates)
