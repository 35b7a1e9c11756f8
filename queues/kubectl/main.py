"""The programs `kubectl-queues` and `kubectl_complete-queues`, which kubectl finds on the PATH."""

import re
import sys
from collections.abc import Sequence

import click
from click.shell_completion import ShellComplete

from queues.kubectl import options
from queues.kubectl.commands import acting, get, login, usage, wait, what_if, why

NAME = "kubectl queues"
# The last line of a completion tells kubectl whether the shell may offer file names.
OFFER_FILES, NO_FILES = ":0", ":4"


@click.group(
    commands=[
        *(get.get, why.why, wait.wait, what_if.what_if, usage.usage, login.login, login.logout),
        *(acting.hold, acting.resume, acting.requeue, acting.sleep, acting.wake),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="karmada-queues", prog_name=NAME)
@options.of_session
def plugin() -> None:
    """See and steer your work in Karmada Queues.

    It asks the server at KQ_URL with KQ_TOKEN, or the one that `login` saved.
    """


def main() -> None:
    plugin.main(spelt_for_click(sys.argv[1:]), NAME, complete_var="_KUBECTL_QUEUES_COMPLETE")


def complete() -> None:
    click.echo("\n".join(completions(sys.argv[1:])))


def completions(words: Sequence[str]) -> list[str]:
    """The last word is the one that is being typed, and may be empty."""
    *before, typed = spelt_for_click(words) or [""]
    found = ShellComplete(plugin, {}, NAME, "").get_completions(before, typed)
    if any(item.type in ("file", "dir") for item in found):
        return [OFFER_FILES]
    return [*(f"{item.value}\t{item.help}" if item.help else item.value for item in found), NO_FILES]


def spelt_for_click(words: Sequence[str]) -> list[str]:
    """kubectl takes -o=json, where Click would read the value as "=json"."""
    return [part for word in words for part in (word.split("=", 1) if re.match("-[fnlo]=", word) else [word])]
