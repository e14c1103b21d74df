"""`python -m flows.sweep`: run a grid of settings as DVC experiments."""

from spurless.orchestration.command_line import run_command

if __name__ == "__main__":
    run_command("sweep")
