"""What every page shares: the login, the actor, polling, and the services' errors as pages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac

from dashboard.pages import polling, rounds, zones
from queues.models import Event, Federation, FederationStatus, Lease
from queues.models.forecast import Forecaster
from queues.services.access import Actor, actor_for
from queues.services.errors import Conflict, Unavailable

# A poll sends the stamp of what it shows in this header, and gets the new one back in it.
STAMP = "KQ-Stamp"
STAMP_LENGTH = 16
# The seconds by which a shared drawing may be behind.
AGE = "KQ-Age"
# Expected times and charts change without a trace in the stamp, so it also changes this often.
REDRAW_SECONDS = 15

_pace = polling.Pace()


@dataclass(frozen=True, slots=True)
class Frame:
    actor: Actor
    status: FederationStatus
    lease: Lease

    @property
    def is_current(self) -> bool:
        return self.lease.is_held and self.status.is_current

    def facts(self, revision: int) -> str:
        """They differ whenever a page might, so that polling a quiet federation renders nothing."""
        facts = (
            revision,
            Event.objects.values_list("id").first(),
            Forecaster.objects.values_list("fingerprint", "good_until").first(),
            (self.status.revision, self.status.row_changes, self.is_current),
            time.time() // REDRAW_SECONDS,
        )
        return repr(facts)


def frame_of(request: HttpRequest, actor: Actor | None = None) -> Frame:
    if "frame" not in vars(request):
        vars(request)["frame"] = Frame(
            actor or actor_for(request.user), FederationStatus.load(), Lease.load()
        )
    frame: Frame = vars(request)["frame"]
    return frame


def context(request: HttpRequest) -> dict[str, Any]:
    """The context processor behind base.html."""
    found = {"banner": settings.BANNER, "is_poll": STAMP in request.headers, "zone": zones.current()}
    if "round" in vars(request):
        # Others get this drawing too. live.js puts the reader's own token into the forms.
        found["csrf_token"] = "-"
    if hasattr(request, "user") and request.user.is_authenticated:
        frame = frame_of(request)
        return found | {"frame": frame, "actor": frame.actor}
    return found


def page(view: Callable[..., HttpResponseBase], *, shared: bool = False) -> Callable[..., HttpResponseBase]:
    """Make `view(request, actor, ...)` a page for those signed in, which answers GET and POST."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if request.method not in ("GET", "HEAD", "POST"):
            return HttpResponseNotAllowed(["GET", "HEAD", "POST"])
        if not request.user.is_authenticated:
            # A redirect would put the sign-in form inside the page.
            in_page = "HX-Request" in request.headers
            return HttpResponse(status=401) if in_page else redirect_to_login(request.get_full_path())
        if not request.path.isprintable():
            raise Http404
        actor = actor_for(request.user)

        def draw() -> HttpResponseBase:
            with zones.of_reader(request):
                return _explained(request, lambda: view(request, frame_of(request, actor).actor, **arguments))

        if STAMP in request.headers:
            with _pace.answering():
                response = _poll(request, actor, draw, shared=shared and request.method == "GET")
            response[polling.PAUSE] = f"{_pace.pause:.1f}"
        else:
            response = draw()
        add_never_cache_headers(response)
        return response

    return answer


def shared_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """A page whose live parts depend only on `rounds.audience`, so that its polls can share a drawing."""
    return page(view, shared=True)


def _poll(
    request: HttpRequest, actor: Actor, draw: Callable[[], HttpResponseBase], *, shared: bool
) -> HttpResponseBase:
    def stamp(facts: str) -> str:
        return salted_hmac(STAMP, f"{facts} {actor.name}", algorithm="sha256").hexdigest()[:STAMP_LENGTH]

    shown, revision = request.headers[STAMP], Federation.objects.values_list("revision", flat=True).get()
    # A page that has no stamp yet was loaded a moment ago, and may be newer than the round.
    shared &= len(shown) == STAMP_LENGTH
    joined = rounds.current(revision, _pace.pause) if shared else None
    if joined is None or stamp(joined.facts) == shown:
        facts = frame_of(request, actor).facts(revision)
        if stamp(facts) == shown:
            return HttpResponse(status=204, headers={STAMP: shown})
        if not shared:
            response = draw()
            response[STAMP] = stamp(facts)
            return response
        joined = rounds.begin(revision, facts)
    with joined.lock_for(audience := rounds.audience(request, actor)):
        if (drawing := joined.drawings.get(audience)) is not None:
            response = HttpResponse(drawing, headers={AGE: f"{joined.age:.1f}"})
        else:
            vars(request)["round"] = joined
            response = draw()
            if isinstance(response, HttpResponse) and response.status_code == 200:
                joined.drawings[audience] = response.content
    response[STAMP] = stamp(joined.facts)
    return response


def problem(request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
    return render(request, "problem.html", {"title": title, "text": text}, status=status)


def _explained(request: HttpRequest, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    try:
        return view()
    except ObjectDoesNotExist as error:
        raise Http404 from error
    except PermissionDenied as error:
        return problem(request, 403, "Not allowed", str(error))
    except ValidationError as error:
        return problem(request, 400, "That cannot be used", " ".join(error.messages))
    except Conflict as error:
        return problem(request, 409, "That cannot be done now", str(error))
    except Unavailable as error:
        return problem(request, 503, "Karmada did not answer", str(error))


@page
def pulse(request: HttpRequest, actor: Actor) -> HttpResponse:
    """What a page with nothing live of its own polls, for the age of the data and the state of the login."""
    return render(request, "base.html")
