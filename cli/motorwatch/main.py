"""Gathers the commands and gives every option its `MOTORWATCH_<OPTION>` variable."""

import gc
import importlib
import os
import pkgutil
from pathlib import Path

import click

from motorwatch import commands
from motorwatch_core.errors import MotorwatchError

_NEW_OBJECTS = (
    50_000  # Between collections. With Python's 700, imports and batches are walked again and again.
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        for option in command.params:
            if isinstance(option, click.Option):
                names = [name[2:] for name in option.opts if name.startswith("--")]
                option.envvar = ["MOTORWATCH_" + name.replace("-", "_").upper() for name in names]
                for variable in option.envvar:
                    _read_secret(variable)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MotorwatchError as error:
            raise click.ClickException(str(error)) from error


def _read_secret(variable: str) -> None:
    if (file := os.environ.get(f"{variable}_FILE")) and not os.environ.get(variable):
        try:
            os.environ[variable] = Path(file).read_text("utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise click.ClickException(f"Cannot read {variable}_FILE: {error}") from None


@click.group(cls=Commands, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.version_option(package_name="motorwatch")
def main() -> None:
    """Condition monitoring for induction motors.

    Every option can also be set as MOTORWATCH_<OPTION>, such as MOTORWATCH_HTTP_PORT, or be read from the
    file that MOTORWATCH_<OPTION>_FILE names.
    """
    gc.set_threshold(_NEW_OBJECTS)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Else NumPy starts a spinning thread for each core.
