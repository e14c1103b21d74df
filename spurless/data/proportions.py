"""The confidence interval of a proportion."""

import math

Z_95 = 1.959964


def compute_wilson_interval(proportion: float, row_count: int) -> tuple[float, float]:
    """Return Wilson's 95% interval of a `proportion` of `row_count` independent rows."""
    shrinkage = Z_95**2 / row_count
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    margin = Z_95 * math.sqrt((proportion * (1 - proportion) + shrinkage / 4) / row_count) / (1 + shrinkage)
    return max(0.0, center - margin), min(1.0, center + margin)
