"""The entry point of the deployments in prefect.yaml."""

from spurless.orchestration.pipeline import run_audit_flow

pipeline = run_audit_flow
