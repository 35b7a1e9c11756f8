"""`login` and `logout`."""

import sys

import click

from queues.kubectl import options, saved_login
from queues.kubectl.api import base_url
from queues.kubectl.errors import Failure
from queues.kubectl.saved_login import Login
from queues.kubectl.session import Session


@click.command()
@click.argument("url", envvar="KQ_URL")
@click.option(
    "--certificate-authority",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="A PEM file to trust the server by, in place of the system's authorities.",
)
@options.of_session
@options.with_session
def login(session: Session, url: str, certificate_authority: str | None) -> None:
    """Check a token, and save it with the server's address.

    It asks for the token, or reads it from standard input. With --kube-token it saves only the name of the
    context, whose token is then sent with every command.

    \b
      kubectl queues login https://queues.example.com
    """
    found = Login(base_url(url), certificate_authority=certificate_authority or "")
    if session.kube_token:
        found = found._replace(context=session.context_name())
    elif sys.stdin.isatty():
        found = found._replace(token=click.prompt("Token", hide_input=True, err=True).strip())
    else:
        found = found._replace(token=sys.stdin.readline().strip())
    if "results" not in session.connect(found).get("queues/", page_size=1):
        raise Failure(f"{found.url} is not Karmada Queues: it lists no queues")
    saved_login.save(found)
    click.echo(f"Signed in to {found.url}. The login is saved in {saved_login.path()}.")


@click.command()
def logout() -> None:
    """Forget the saved login. The token itself stays valid until it is revoked."""
    path = saved_login.path()
    try:
        path.unlink()
    except FileNotFoundError:
        click.echo("No login was saved.")
    except OSError as error:
        raise Failure(f"{path} cannot be removed: {error.strerror}") from error
    else:
        click.echo("The saved login is removed.")
