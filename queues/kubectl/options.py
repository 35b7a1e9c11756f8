"""Options that several commands share, spelt as kubectl spells them."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from queues.kubectl import completion
from queues.kubectl.session import Session

Command = TypeVar("Command", bound=Callable[..., Any])

with_session = click.make_pass_decorator(Session, ensure=True)

all_namespaces = click.option(
    "-A", "--all-namespaces", is_flag=True, help="In every namespace that you may see."
)
selector = click.option("-l", "--selector", default="", help="By label, such as team=ml or 'tier in (a,b)'.")
everything = click.option(
    "--all", "everything", is_flag=True, help="Every unfinished workload of the namespace."
)
no_headers = click.option("--no-headers", is_flag=True, help="Leave out the table's first line.")
targets = click.argument("words", nargs=-1, metavar="TYPE/NAME...", shell_complete=completion.workloads)


def output(*formats: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=click.Choice(formats), help="json is the API's own reply.")


def of_session(command: Command) -> Command:
    """On the root and on each command, so that they may come before or after the command's name."""

    def option(*names: str, **settings: Any) -> Callable[[Command], Command]:
        return click.option(*names, callback=_keep, expose_value=False, **settings)

    for each in (
        option("--kube-token", is_flag=True, help="Sign in with the token of the kubeconfig's context."),
        option("--kubeconfig", metavar="FILE", help="In place of KUBECONFIG and ~/.kube/config."),
        option("--context", help="In place of the current context.", shell_complete=completion.contexts),
        option(
            *("-n", "--namespace", "given_namespace"),
            help="In place of the context's namespace.",
            shell_complete=completion.namespaces,
        ),
    ):
        command = each(command)
    return command


def _keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
    session = context.ensure_object(Session)
    if value:
        setattr(session, str(parameter.name), value)


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if (seconds := read_seconds(str(value))) is None:
            self.fail(f"{value!r} is not a duration of up to a year, such as 30s or 1h30m", param, ctx)
        return seconds


def read_seconds(text: str) -> float | None:
    # Imported here, as only a few commands should pay for it.
    from queues.core.objects.template import read_duration

    return 0 if text.strip() in ("0", "0s", "0m", "0h") else read_duration(text.strip())
