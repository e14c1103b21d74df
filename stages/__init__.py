"""The launcher of the stages in dvc.yaml. Their code is in `spurless.pipeline`."""
