"""The `memspace` command. Subcommands join it through the `memspace.commands` entry points."""

from importlib.metadata import entry_points

import click

from memspace.login import login

_GROUP = "memspace.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*super().list_commands(ctx), *entry_points(group=_GROUP).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for entry in entry_points(group=_GROUP, name=cmd_name):
            command: click.Command = entry.load()
            return command
        return super().get_command(ctx, cmd_name)


@click.group(cls=_Commands)
@click.version_option(package_name="memspace")
def main() -> None:
    """Long-term memory for AI agents."""


main.add_command(login)
