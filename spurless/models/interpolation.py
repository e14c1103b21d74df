"""A repair at any strength, as the linear interpolation between the baseline's weights and the retrained ones."""

import shutil
from pathlib import Path

lazy from safetensors.torch import load_file, save_file


def write_interpolated_model(baseline: Path, retrained: Path, strength: float, output_directory: Path) -> None:
    """Write the model directory `retrained` to `output_directory`, its weights `strength` of the way from `baseline`.

    Both were saved by `save_pretrained` from one architecture, so their files and tensors have the same names.
    """
    ignored = shutil.ignore_patterns("*.safetensors") if strength != 1 else None
    shutil.copytree(retrained, output_directory, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for path in retrained.glob("*.safetensors") if strength != 1 else ():
        start, end = load_file(baseline / path.name), load_file(path)
        blend = {name: start[name].lerp(to, strength) if to.is_floating_point() else to for name, to in end.items()}
        save_file(blend, output_directory / path.name, metadata={"format": "pt"})
