import re
from argparse import ArgumentParser, Namespace

from dashboard.cli.django import migrated
from queues.core.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the account, which is created if need be")
    parser.add_argument("--admin", action="store_true", help="make it an admin; a new one is else a viewer")
    parser.add_argument("--role", metavar="ROLE", help="limit the token to viewer, manager or admin")
    parser.add_argument(
        "--queues",
        "--queue",
        metavar="QUEUE,...",
        action="append",
        help="limit it to these queues and those below them; it sees no others",
    )
    parser.add_argument("--lifetime", metavar="DURATION", help="such as 12h or 90d; else it does not expire")
    parser.epilog = "A token can do no more than its account. A new account is given the role and the queues."


def run(arguments: Namespace) -> None:
    queues = ",".join(arguments.queues) if arguments.queues else None
    limits = {"role": arguments.role, "queues": queues, "lifetime": arguments.lifetime}
    for option, value in limits.items():
        # A shell variable that is not set must not give a token with no limit.
        if value is not None and not re.search(r"[^\s,;]", value):
            raise UserError(f"--{option} is empty. Give it a value, or leave it out for no limit.")
    with migrated(if_missing="create"):
        from queues.services import accounts

        print(accounts.token_for_account(arguments.name, admin=arguments.admin, **limits))
