from django.core.management import call_command

from queues.tasks.periodic import every


@every(3600, "queues.tasks.logins.forget_ended_logins")
def forget_ended_logins() -> None:
    call_command("clearsessions")
