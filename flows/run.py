"""`python -m flows.run`: run the pipeline's flow once."""

from spurless.orchestration.command_line import run_command

if __name__ == "__main__":
    run_command("run")
