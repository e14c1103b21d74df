"""`python -m flows.schedule`: run the pipeline's flow on a schedule."""

from spurless.orchestration.command_line import run_command

if __name__ == "__main__":
    run_command("schedule")
