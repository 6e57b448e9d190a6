"""What the commands share: finding the server, exit codes, and kinds of argument."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from memspace import Client
from memspace._waiting import WAIT_SECONDS
from memspace.cli._output import Output, safe
from memspace.errors import MemspaceError, WaitTimeout

Command = Callable[..., None]


class Failed(click.ClickException):
    def __init__(self, message: str, *, unfinished: bool = False) -> None:
        super().__init__(safe(message))
        self.exit_code = 3 if unfinished else 1  # type: ignore[misc]


def connected(command: Command) -> Command:
    """Adds the shared options, and calls the command with a client and an `Output` first."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
    @click.option("--url", help="The server. [env: MEMSPACE_URL]")
    @click.option("--token", help="A token. [env: MEMSPACE_TOKEN]")
    @click.option("--iam", is_flag=True, help="Sign with your AWS credentials, not a token.")
    @click.option("--data", metavar="DIR", help="A local server's data folder.")
    @wraps(command)
    def run(as_json: bool, url: str, token: str, iam: bool, data: str, **arguments: Any) -> None:
        try:
            with Client(url, token=token, iam=iam, data=data) as client:
                command(client, Output(as_json), **arguments)
        except MemspaceError as error:
            raise Failed(str(error), unfinished=isinstance(error, WaitTimeout)) from error

    return run


class ListsByDefault(click.Group):
    """`memspace jobs ops` is `memspace jobs list ops`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        chosen = args and (args[0] in self.commands or args[0] in ("-h", "--help"))
        return super().parse_args(ctx, args if chosen else ["list", *args])


timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    default=WAIT_SECONDS,
    show_default=True,
    help="How long to wait.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask.")


def confirm(question: str, yes: bool) -> None:
    if not yes:
        click.confirm(safe(question), abort=True, err=True)


def json_object(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, Any] | None:
    """Written out, or `@FILE`."""
    if text is None:
        return None
    try:
        if text.startswith("@"):
            with click.open_file(text[1:], "rb") as file:
                text = file.read()
        parsed = json.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise click.BadParameter(f"give a JSON object or @FILE ({error})") from error
    if not isinstance(parsed, dict):
        raise click.BadParameter("give a JSON object")
    return parsed


def pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    """Values stay text, so that an account id keeps its zeros."""
    if not all(each.find("=") > 0 for each in given):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(each.split("=", 1) for each in given) or None
