"""`{% load meters %}`. Bars of use against capacity, in SVG, as the CSP allows no inline widths."""

from collections.abc import Iterable
from functools import partial

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from queues.core.quota import pools, quantities, resources
from queues.core.quota.resources import NOTHING, Resources
from queues.services.queries.quota_view import Share

register = template.Library()


@register.simple_tag
def meter(
    resource: str,
    used: Resources,
    capacity: Resources,
    wanted: Resources | None = None,
    share: Share | None = None,
) -> SafeString:
    """Use against capacity, with waiting demand after it. A queue's `share` splits the bar by its guarantee."""
    words, share = partial(quantities.to_words, resource), share or Share()
    taken, waiting = used.get(resource, 0), (wanted or NOTHING).get(resource, 0)
    limit = capacity.get(resource, share.ceiling.get(resource))
    more = format_html('<span class="wanted">+{}<i> waiting</i></span>', words(waiting)) if waiting else ""
    if limit is None:
        return format_html(
            '<div class="meter"><span>{} <small>no limit</small></span>{}</div>', words(taken), more
        )
    over = resource in capacity and taken > limit
    return format_html(
        '<div class="meter {}"><span>{} <small>/ {}{}</small>{}</span>{}<svg aria-hidden="true">{}</svg>{}</div>',
        "over" if over else "",
        words(taken),
        words(limit),
        "" if resource in capacity else " shared",
        " over" if over else "",
        more,
        _bar(resource, taken, waiting, limit, share),
        _split(resource, share),
    )


@register.simple_tag
def meters(
    used: Resources, capacity: Resources, wanted: Resources | None = None, share: Share | None = None
) -> SafeString:
    # Use in a pool gets a bar only where it has a limit or a guarantee, as the plain bar includes it.
    seen = {*pools.plain(used), *pools.plain(wanted or {})}
    names = resources.in_order({*capacity, *(share.guarantee if share else ()), *seen - {"pods"}} or seen)
    items = ((name, meter(name, used, capacity, wanted, share)) for name in names)
    return format_html(
        '<dl class="meters">{}</dl>', format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", items)
    )


def _bar(resource: str, taken: int, waiting: int, limit: int, share: Share) -> SafeString:
    guarantee, borrowed, lent = (
        each.get(resource, 0) for each in (share.guarantee, share.borrowed, share.lent)
    )
    spans = [("used", 0, taken - borrowed)]
    if borrowed:
        spans.append(("borrowed", taken - borrowed, taken))
    if guarantee > taken:
        spans += [("reserve", taken, guarantee - lent), ("lent", guarantee - lent, guarantee)]
    # Waiting work would fill the rest of the guarantee first, so it is drawn over half of that.
    spans.append(("behind half" if guarantee > taken else "behind", taken, taken + waiting))
    return _rectangles(spans, limit)


def _rectangles(spans: Iterable[tuple[str, int, int]], limit: int) -> SafeString:
    def percent(amount: int) -> float:
        return min(100 * amount / limit, 100) if limit else 100 * bool(amount)

    drawn = (
        (
            css,
            f"{percent(start):.1f}",
            f"{percent(end) - percent(start) if limit or css == 'used' else 0:.1f}",
        )
        for css, start, end in spans
    )
    return format_html_join("", '<rect class="{}" x="{}%" width="{}%"/>', drawn)


def _split(resource: str, share: Share) -> str:
    """The bar's parts in words."""
    parts = (("guaranteed", share.guarantee), ("borrowed", share.borrowed), ("lent", share.lent))
    shown = [
        (word, quantities.to_words(resource, amount[resource]), word)
        for word, amount in parts
        if amount.get(resource)
    ]
    html = format_html_join(" ", '<span class="{}">{} {}</span>', shown)
    return format_html('<small class="split">{}</small>', html) if shown else ""
