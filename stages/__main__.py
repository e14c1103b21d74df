"""`python -m stages STAGE [ARGUMENT...]`: run one stage of dvc.yaml."""

from spurless.project.stage_entry import main

main()
