"""`{% load console %}`. What every row shows is built here, as an include for each cell is slow."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from django import template
from django.forms import BoundField
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.pages import zones
from queues.core.admission import messages
from queues.core.admission.phrases import PHRASES
from queues.core.admission.reasons import Flag, Outcome, Reason, State
from queues.core.forecast.prospects import Basis
from queues.core.objects.marks import StopMethod
from queues.core.quota import pools, quantities, resources
from queues.core.quota.hierarchy import listed
from queues.core.quota.resources import Resources
from queues.models import Event, Workload
from queues.services.access import Actor
from queues.services.forecast.outlook import Eta
from queues.services.queries import visible

register = template.Library()

LONG_NAME = 20

_WRONG = (
    Reason.NEVER_FITS,
    Reason.UNKNOWN_QUEUE,
    Reason.NAMESPACE_NOT_ALLOWED,
    Reason.PARENT_QUEUE,
    Reason.NO_POLICY,
    Reason.DEPENDENCY_FAILED,
    Reason.UNREADABLE,
    Reason.RELEASE_REFUSED,
    Reason.UNSCHEDULABLE,
    Reason.NO_CLUSTER,
    Reason.TIME_LIMIT,
    Flag.NOT_STARTED,
    Flag.CANNOT_STOP,
    Flag.STOP_UNCONFIRMED,
    Outcome.FAILED,
    Flag.FAILOVER_BLOCKED,
    Flag.UNMETERED,
)
TONES: dict[str, str] = {
    **dict.fromkeys(_WRONG, "bad"),
    **dict.fromkeys(
        (Flag.EDIT_HELD, Flag.OUTGREW, Flag.OVERRIDDEN, Flag.EVICTING, Flag.OUTSIDE_POOLS), "warn"
    ),
    State.PENDING: "warn",
    State.RELEASED: "info",
    State.RUNNING: "good",
    Reason.BACKOFF: "warn",
    Reason.PREEMPTED: "warn",
    Reason.PREEMPTING: "info",
    Outcome.SUCCEEDED: "good",
}
_STOP_METHODS: dict[str, str] = {
    StopMethod.IN_PLACE: "in place: its pods go, and its volumes and progress stay",
    StopMethod.SUSPEND: "by its own suspend field: its pods go, and its volumes and progress stay",
    StopMethod.REMOVE: "by removal from its clusters, with whatever it keeps there",
}
_NO_TIME: dict[str, str] = {
    Basis.NOW: "now",
    Basis.NO_END: "no end in sight",
    Basis.NOT_IN_LINE: "not in line",
    Basis.NO_CLUSTER: "no cluster",
    Basis.OUT_OF_TIME: "when resumed",
}


@register.filter
def amounts(amount: Resources) -> str:
    """A charge or a request, over all clusters."""
    return _unbroken(messages.amounts(amount)) if amount else ""


@register.filter
def limits(amount: Resources) -> str:
    """A guarantee or the like, with the pools that it names."""
    return _unbroken(messages.limits(amount)) if amount else ""


def _unbroken(words: str) -> str:
    """A line can break only after a comma."""
    return re.sub(r"(?<!,) ", "\N{NO-BREAK SPACE}", words)


@register.filter
def with_pods(amount: Resources) -> str:
    """Such as "4 cpu in 2 pods"."""
    count = amount.get("pods", 0)
    rest = {name: each for name, each in pools.plain(amount).items() if name != "pods"}
    return (
        f"{amounts(rest) or 'no requests'} in {count:,} pod{'' if count == 1 else 's'}"
        if amount
        else "nothing"
    )


@register.filter
def amount_of(amount: Resources, resource: str) -> str:
    return quantities.to_words(resource, amount.get(resource, 0))


@register.filter
def number(value: int | None) -> str:
    return f"{value or 0:,}"


@register.filter
def duration(seconds: float) -> str:
    """Such as 45s, 12m, 3h 5m or 2d 4h. live.js words ages in the same way."""
    seconds = max(seconds, 0)
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h".removesuffix(" 0h")
    if hours:
        return f"{hours}h {minutes % 60}m".removesuffix(" 0m")
    return f"{minutes}m" if minutes else f"{int(seconds)}s"


@register.filter
def age(moment: datetime | None) -> str:
    """The time since, which the browser keeps counting."""
    if not moment:
        return ""
    seconds = (timezone.now() - moment).total_seconds()
    return format_html(
        '<time data-age="{}" datetime="{}" title="{}">{}</time>',
        int(seconds),
        moment.isoformat(timespec="seconds"),
        local(moment),
        duration(seconds),
    )


@register.filter
def left(moment: datetime) -> str:
    return duration((moment - timezone.now()).total_seconds())


@register.filter
def ready(workload: Workload) -> str:
    """Such as "2 / 3", for work that is on a cluster and reports its readiness."""
    if workload.ready_replicas is None or workload.state == State.FINISHED or not workload.placed_replicas:
        return ""
    # Each cluster of a Duplicated workload runs its whole count.
    wanted = max(workload.demand.get("pods", 0), workload.placed_replicas)
    return f"{workload.ready_replicas:,}\N{NO-BREAK SPACE}/\N{NO-BREAK SPACE}{wanted:,}"


@register.filter
def run_notes(workload: Workload) -> str:
    """A line for a list, such as "started 2 times, next retry in 4m"."""
    notes = (
        workload.attempts > 1 and f"started {workload.attempts} times",
        workload.time_left is not None and f"{duration(workload.time_left)} left",
        workload.retry_at and f"next retry in {left(workload.retry_at)}",
    )
    words = ", ".join(note for note in notes if note)
    return format_html('<small class="below">{}</small>', words) if words else ""


@register.filter
def in_pools(workload: Workload) -> str:
    """A line for a list, such as "in a100 and h100"."""
    names = workload.pool_names
    return format_html('<small class="below">in {}</small>', listed(names)) if names else ""


@register.filter
def stop_words(method: str) -> str:
    return _STOP_METHODS[method]


@register.filter
def pairs(mapping: dict[str, str]) -> list[tuple[str, str]]:
    """In a template, `.items` would find a label of that name."""
    return sorted(mapping.items())


@register.filter
def when(eta: Eta) -> str:
    """Such as "in 4m", with its range."""
    if not (eta.earliest and eta.likely and eta.latest):
        return format_html(
            '<span class="muted" title="{}">{}</span>', eta.basis, _NO_TIME.get(eta.code, "not known")
        )
    now = timezone.now()
    early, likely, late = (
        (moment - now).total_seconds() for moment in (eta.earliest, eta.likely, eta.latest)
    )
    spread = f"{duration(early)} to {duration(late)}" if duration(early) != duration(late) else ""
    words = f"in {duration(likely)}" if likely >= 2 else "now"
    title = f"{local(eta.likely, '%a %Y-%m-%d %H:%M %Z')}. {eta.basis}"
    return format_html('<span title="{}">{}</span> <small>{}</small>', title, words, spread)


@register.filter
def utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


@register.filter
def local(moment: datetime, pattern: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    """In the reader's zone."""
    return zones.local(moment).strftime(pattern)


@register.filter
def local_ends(text: object) -> str:
    """For text that may say when a hold ends."""
    return zones.with_local_ends(str(text))


@register.filter
def badge(word: str, tone: str = "") -> str:
    """A state, reason or flag in its colour; or any word in the tone given: good, info, warn or bad."""
    tone = tone or TONES.get(word, "")
    if word in PHRASES:
        return format_html('<span class="badge {}" title="{}">{}</span>', tone, word, PHRASES[word])
    return format_html('<span class="badge {}">{}</span>', tone, word) if word else ""


@register.filter
def phrase(code: str) -> str:
    return PHRASES.get(code, code)


@register.filter
def queue_link(name: str) -> str:
    return _link("queue", (name,), name)


@register.filter
def cluster_link(name: str) -> str:
    return _link("cluster", (name,), name)


@register.filter
def pool_link(name: str) -> str:
    return _link("pool", (name,), name)


@register.filter
def workload_link(workload: Workload | str) -> str:
    """Of a workload, its name; of a key, the key."""
    key, label = (workload, workload) if isinstance(workload, str) else (workload.key, workload.name)
    return _link("workload", tuple(key.split("/", 1)), label)


@register.filter
def policy_link(key: str) -> str:
    return _link("policy", tuple(key.split("/", 1)), key.removeprefix("-/"))


@register.filter
def name_class(name: str) -> str:
    """A long name may wrap in a table, so that it does not push the last columns off the screen."""
    return "name long" if len(name) > LONG_NAME else "name"


# Reversing an address is slow, and each poll asks for nearly the same ones.
@lru_cache(maxsize=4096)
def _link(route: str, arguments: tuple[str, ...], label: str) -> str:
    try:
        return format_html(
            '<a class="{}" href="{}">{}</a>', name_class(label), reverse(route, args=arguments), label
        )
    except NoReverseMatch:
        # A tenant can ask for a queue by a name that no queue could have.
        return label


@register.filter
def beneficiary(event: Event, actor: Actor) -> visible.Beneficiary | None:
    return visible.beneficiary(actor, event)


@register.inclusion_tag("components/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound}


@register.simple_tag(takes_context=True)
def nav(context: template.Context, route: str, label: str) -> SafeString:
    url, path = reverse(route), context["request"].path
    here = path == url or (url != "/" and path.startswith(url))
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if here else "false", label)


@register.simple_tag(takes_context=True)
def column(context: template.Context, label: str, name: str, css: str = "") -> SafeString:
    """A table's heading, which sorts by `name` where the page is `sortable`."""
    if not context.get("sortable"):
        return format_html('<th class="{}">{}</th>', css, label)
    query = context["request"].GET.copy()
    direction = {name: "ascending", f"-{name}": "descending"}.get(query.get("ordering"), "none")
    query["ordering"] = f"-{name}" if direction == "ascending" else name
    query.pop("page", None)
    html = '<th class="{}" aria-sort="{}"><a href="?{}">{}</a></th>'
    return format_html(html, css, direction, query.urlencode(), label)


register.filter(resources.in_order)
register.filter(pools.by_pool)
register.filter("exactly", messages.duration)


@register.filter
def after(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)
