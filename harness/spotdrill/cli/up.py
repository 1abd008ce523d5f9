"""`spotdrill up`."""

import shlex
from pathlib import Path
from typing import Literal

import click

from spotdrill.cli import flags
from spotdrill.errors import SpecError

_NAME = "standing"


@click.command("up", cls=flags.WithWorker, options_metavar="[OPTIONS] [-- WORKER COMMAND]")
@flags.file_flag
@flags.out_flag
@flags.stage_flags
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="On loopback.  [default: any]")
@flags.seed_flag
def command(
    file: Path | None,
    out: Path,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
    port: int,
    seed: int,
) -> None:
    """Keep a testbed running, to reproduce a bug by hand.

    Send to its queue, act on it with `spotdrill fault`, and look at it with `spotdrill status`.
    Ctrl-C lets it settle, and gives the verdict on all that happened.
    """
    from spotdrill.checks.result import EXIT_STATUS
    from spotdrill.driver import control
    from spotdrill.driver.options import Options
    from spotdrill.driver.secrecy import Secrecy
    from spotdrill.driver.standing.testbed import Watchers, stand
    from spotdrill.driver.suite import run_engine
    from spotdrill.load.document import Document
    from spotdrill.load.plan import make_plan
    from spotdrill.report import terminal
    from spotdrill.report.folder import claim_folder
    from spotdrill.report.run import begin_run, judge_again, save_reports
    from spotdrill.report.text import printable

    plan = make_plan(_NAME, flags.open_testbed(file), Document.of({"description": "Run by hand."}, _NAME))
    socket = control.socket_of(file or flags.default_file() or Path.cwd())
    if control.is_listening(socket):
        raise SpecError("This testbed is already standing. Use `spotdrill status`, or stop it first.")

    secrecy = Secrecy(plan)

    def announce(environment: dict[str, str]) -> None:
        terminal.say("The testbed is up. To send to it with the aws CLI or an SDK:\n")
        terminal.say("\n".join(f"  {line}" for line in control.exports(environment)))
        terminal.say('\nGive the aws CLI --endpoint-url "$AWS_ENDPOINT_URL" too, or version 1 calls AWS itself.')
        terminal.say("Try `spotdrill fault send`, `spotdrill fault interrupt` and `spotdrill status`.")
        terminal.say("Ctrl-C stops it and gives the verdict.\n")

    def tell(news: str) -> None:
        terminal.say(printable(secrecy.hide(news)))

    watchers = Watchers(announce, tell, lambda: tell("Letting the jobs settle. Press Ctrl-C again to stop at once."))
    with claim_folder(out) as folder:
        begin_run(folder, [_NAME], seed, file=file or flags.default_file())
        run_engine(stand(plan, Options(folder, seed, runtime, backend), socket, port, watchers))
        result = judge_again(folder)
        save_reports(folder, result)
    terminal.say(f"\n{terminal.headline(result.scenarios[0], len(_NAME))}")
    for line in terminal.explanation(result.scenarios, lambda _: shlex.join(["spotdrill", "check", str(folder)])):
        terminal.say(line)
    terminal.say(f"\n{terminal.summary(result.scenarios)} Results are in {folder}.")
    raise SystemExit(EXIT_STATUS[result.verdict])
