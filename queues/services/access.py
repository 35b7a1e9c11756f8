"""Who may see and do what: the one rule behind the pages and the API."""

from dataclasses import dataclass, replace

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet

from queues.core.quota import hierarchy
from queues.models import Access, Event, Queue, Role, Workload
from queues.models.tokens import Token
from queues.services.tenants.tenant import Tenant

RANKS: dict[str, int] = {Role.VIEWER: 0, Role.MANAGER: 1, Role.ADMIN: 2}


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    role: str = Role.VIEWER
    # The queues that a manager acts on: those named, and all below them. With `limited`, it sees no others.
    named_queues: frozenset[str] = frozenset()
    limited: bool = False
    # For a Kubernetes token. It is limited and has no named queue, so a rule that goes by queues gives it nothing.
    tenant: Tenant | None = None

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def sees(self, queue: str) -> bool:
        return not self.limited or queue in self.named_queues

    def sees_work(self, key: str, home: str) -> bool:
        return key in self.tenant.keys if self.tenant else self.sees(home)

    def manages(self, queue: str) -> bool:
        return self.is_admin or (self.role == Role.MANAGER and queue in self.named_queues)

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise PermissionDenied(f"Only an admin can {action}.")

    def require_manager(self, queue: str, action: str) -> None:
        if not self.manages(queue):
            raise PermissionDenied(f"Only an admin or a manager of the queue {queue} can {action}.")

    def require_operator(self, workload: Workload, action: str) -> None:
        """For what a tenant may also do to their own work."""
        if not self.tenant:
            self.require_manager(workload.home, action)
        elif not self.tenant.may_update(workload):
            raise PermissionDenied(
                f"Only someone who may update this {workload.kind} in Karmada can {action}."
            )

    def queues(self) -> QuerySet[Queue]:
        if self.tenant:
            return Queue.objects.filter(name__in=self.tenant.queues)
        return Queue.objects.filter(name__in=self.named_queues) if self.limited else Queue.objects.all()

    def workloads(self) -> QuerySet[Workload]:
        """A workload that asks for a queue it cannot have stays with the people of its namespace's queue."""
        if self.tenant:
            return self.tenant.workloads()
        return Workload.objects.filter(home__in=self.named_queues) if self.limited else Workload.objects.all()

    def events(self) -> QuerySet[Event]:
        """The newest first. Ids do not give that order: a burst of releases is stored as Karmada answers."""
        events = Event.objects.order_by("-at", "-id")
        if self.tenant:
            return self.tenant.events(events)
        return events.filter(queue__in=self.named_queues) if self.limited else events


# For commands, which run with the database's own credentials, and for the worker.
COMMAND_LINE = Actor("command line", Role.ADMIN)
WORKER = Actor("", Role.ADMIN)


def actor_for(user: AbstractBaseUser | AnonymousUser) -> Actor:
    if not isinstance(user, User) or not user.is_active:
        raise PermissionDenied("Sign in first.")
    if user.is_superuser:
        return Actor(user.username, Role.ADMIN)
    is_parent = ExpressionWrapper(Q(named__in=Queue.objects.values("parent")), BooleanField())
    found = Access.objects.filter(user=user).annotate(named=F("queues__name"))
    rows = list(found.values_list("role", "limited", "named", is_parent))
    if not rows:
        return Actor(user.username)
    role, limited, *_ = rows[0]
    named = frozenset(name for _, _, name, _ in rows if name)
    if any(has_children for *_, has_children in rows):
        named = hierarchy.covered(Queue.parents(), named)
    return Actor(user.username, role, named, limited and role != Role.ADMIN)


def actor_for_tenant(tenant: Tenant) -> Actor:
    return Actor(tenant.name, limited=True, tenant=tenant)


def actor_for_token(token: Token) -> Actor:
    """Its account as it is now, within the token's own limits."""
    owner = actor_for(token.user)
    most = token.role or Role.ADMIN
    role = min(owner.role, most, Role.MANAGER if token.queues else most, key=RANKS.__getitem__)
    if token.queues:
        allowed = owner.manages if role == Role.MANAGER else owner.sees
        named = filter(allowed, hierarchy.covered(Queue.parents(), token.queues))
        return Actor(owner.name, role, frozenset(named), limited=True)
    if owner.is_admin and role == Role.MANAGER:
        return Actor(owner.name, role, frozenset(Queue.objects.values_list("name", flat=True)))
    return replace(owner, role=role)
