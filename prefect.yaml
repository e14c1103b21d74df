# For a team's own Prefect server. In this folder, on the machine that is to run the audits:
#   prefect work-pool create spurless --type process
#   prefect deploy --all
#   prefect worker start --pool spurless
name: spurless

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"  # Filled in by `prefect deploy`. The worker needs this folder at the same path.

deployments:
  - name: weekly
    entrypoint: flows/pipeline.py:pipeline
    parameters: {wait: true, gate: false}
    schedules:
      - {cron: "0 6 * * 1", timezone: UTC}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    work_pool: {name: spurless}
