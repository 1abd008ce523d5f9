"""The `spotdrill` command. Each subcommand is a module here, imported only when it is run."""

import gc
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from spotdrill import __version__
from spotdrill.cli.streams import ignore_write_errors
from spotdrill.errors import SpecError, TestbedError

_COMMANDS = {
    "run": "Run scenarios against a worker, and give a verdict.",
    "list": "List the scenarios.",
    "init": "Write a spotdrill.yaml from the files that you already have.",
    "doctor": "Say what this machine can run, and review the testbed.",
    "explore": "Try faults at every call boundary, and shrink what fails.",
    "replay": "Run a saved failure again.",
    "check": "Judge saved histories again.",
    "up": "Keep a testbed running, to reproduce a bug by hand.",
    "fault": "Act on the standing testbed.",
    "status": "Show the standing testbed's services, tasks, alarms and messages.",
    "simulate": "Simulate months of interruptions and droughts, with the cost.",
    "schema": "Print a JSON Schema for editors.",
}
_WITH_VERDICT = ("run", "explore", "replay", "check", "up", "simulate")


class _Commands(click.Group):
    def main(self, args: Sequence[str] | None = None, *more: Any, **settings: Any) -> Any:
        if args is None and sys.getfilesystemencoding() == "ascii":  # which could not pass on a name such as `büro`
            os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
        # Imports and histories are many objects that all stay alive, which the default walks again and again.
        gc.set_threshold(50_000, 20, 100)
        words = list(sys.argv[1:] if args is None else args)
        name = next((word for word in words if word in _COMMANDS), None)
        # A verdict is in the files and the exit status. What any other command prints is its whole work.
        ignore_write_errors(OSError if name in _WITH_VERDICT else BrokenPipeError)
        return super().main(words, *more, **settings)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else args
        name = next((word for word in own if word in _COMMANDS), None)
        if name in _WITH_VERDICT and not ctx.resilient_parsing and not {"-h", "--help", "--version"} & set(own):
            from spotdrill.cli.earlier import withdraw_earlier

            # `check` and `replay` take no worker, so what follows their `--` is still their own.
            words = list(args if name in ("check", "replay") else own)
            words.remove(name)
            with _as_exit_status(ctx):
                withdraw_earlier(name, words)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _COMMANDS if importlib.util.find_spec(f"{__name__}.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _COMMANDS[name]) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        ctx.call_on_close(gc.freeze)
        with _as_exit_status(ctx):
            return super().invoke(ctx)


@contextmanager
def _as_exit_status(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except (SpecError, TestbedError) as error:
        from spotdrill.driver.masker import Masker
        from spotdrill.report.text import printable

        click.echo(f"spotdrill: {printable(Masker().mask(str(error)))}", err=True)
        ctx.exit(2 if isinstance(error, SpecError) else 3)
    except (click.ClickException, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        ctx.exit(3)
    except Exception:
        # Python's own status for this is 1, which would read as a verdict on the worker.
        import traceback

        traceback.print_exc()
        ctx.exit(3)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="spotdrill")
def main() -> None:
    """Interrupt an SQS worker as Fargate Spot would, and learn whether it loses work.

    Exit status: 0 pass, 1 fail, 2 bad usage or file, 3 inconclusive or the testbed broke.
    """
