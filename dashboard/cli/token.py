from argparse import ArgumentParser, Namespace

from dashboard.cli.django import migrated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the account, which is created if need be")
    parser.add_argument("--admin", action="store_true", help="make it an admin; a new one is else a viewer")


def run(arguments: Namespace) -> None:
    with migrated(if_missing="create"):
        from queues.services import accounts

        user = accounts.ensure_account(arguments.name, admin=arguments.admin)
        print(accounts.create_token(user=user, name="from the command line"))
