"""Argo's Workflow: its largest step times its parallelism. Which steps overlap is known only as it runs."""

import re
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import orjson

from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sizing import short_yaml
from queues.core.sizing.fields import MAX_COUNT, Field, Lookup, Reference
from queues.core.sizing.pods import Pod, read_containers, read_pod_spec, read_resources
from queues.core.sizing.size import Estimate, Part, Size

API_VERSION = "argoproj.io/v1alpha1"
MAX_DEPTH = 32
MAX_REFERENCES = 32
MAX_PARAMETERS = 32
# The width of a loop whose length is known only at run time.
UNBOUNDED = MAX_COUNT

_PARAMETER = re.compile(r"\{\{\s*workflow\.parameters\.([-\w]+)\s*\}\}")


class Scope(NamedTuple):
    """The templates that a step can name: those of the Workflow, or of one WorkflowTemplate."""

    spec: Field
    templates: dict[str, Field]

    @classmethod
    def of(cls, spec: Field) -> "Scope":
        return cls(spec, {each.key("name").text(): each for each in spec.key("templates").elements()})


def read(root: Field, lookup: Lookup) -> Size:
    walk = Walk(root, lookup)
    width = walk.workflow()
    parallelism = walk.setting("parallelism")
    if not parallelism and width >= UNBOUNDED:
        root.at("spec.parallelism").fail("a loop's length is known only at run time, so set this to bound it")
    parts = (Part("largest step", parallelism.number(0) or width, walk.largest),) if walk.largest else ()
    # Its `suspend` leaves the running steps alone, so it is no suspension.
    return Size(parts, estimate=Estimate.LARGEST_STEP)


class Walk:
    """Visits each template that can run. A template's width is how many of its pods can run at once."""

    def __init__(self, root: Field, lookup: Lookup) -> None:
        self.largest: Resources = NOTHING
        self._lookup, self._namespace = lookup, root.at("metadata.namespace").text()
        self._scopes: dict[Reference, Scope] = {}
        self._widths: dict[str, int] = {}
        self._patches: dict[str, Pod] = {}
        self._spec = root.key("spec")
        base = self._spec.key("workflowTemplateRef")
        self._scope = self._referenced(base) if base else Scope.of(self._spec)
        self._parameters = {
            each.key("name").text(): str(each.key("value").value)
            for spec in (self._scope.spec, self._spec)
            for each in spec.at("arguments.parameters").elements()
            if each.key("value")
        }

    def setting(self, name: str) -> Field:
        return self._spec.key(name) or self._scope.spec.key(name) or self._spec.key(name)

    def workflow(self) -> int:
        main = self._named(self.setting("entrypoint").required(), self._scope, 0)
        return max(main, self._handlers(self.setting("onExit"), self.setting("hooks"), self._scope, 0))

    def _referenced(self, ref: Field) -> Scope:
        name, clustered = ref.key("name").required().text(), ref.key("clusterScope").flag()
        kind = "ClusterWorkflowTemplate" if clustered else "WorkflowTemplate"
        reference = Reference(API_VERSION, kind, "" if clustered else self._namespace, name)
        if reference not in self._scopes:
            if len(self._scopes) == MAX_REFERENCES:
                ref.fail(f"the workflow uses more than {MAX_REFERENCES} WorkflowTemplates")
            if (found := self._lookup(reference)) is None:
                ref.fail(f"Karmada has no {kind} {name} to read the steps from")
            self._scopes[reference] = Scope.of(Field(found, f"{kind}/{name}").key("spec"))
        return self._scopes[reference]

    def _named(self, name: Field, scope: Scope, depth: int) -> int:
        if name.required().text() in scope.templates:
            return self._template(scope.templates[name.text()], scope, depth)
        if "{{" not in name.text():
            name.fail(f"there is no template {name.text()[:63]!r}")
        # It is chosen at run time, so it could be any.
        return max((self._template(each, scope, depth) for each in scope.templates.values()), default=0)

    def _template(self, template: Field, scope: Scope, depth: int) -> int:
        if template.path in self._widths:
            return self._widths[template.path]
        if depth > MAX_DEPTH:
            template.fail(f"templates are nested more than {MAX_DEPTH} deep")
        # A template that calls itself is a loop, whose turns follow one another.
        self._widths[template.path] = 0
        groups = [group.elements() for group in template.key("steps").elements()]
        widths = [sum(self._step(step, scope, depth + 1) for step in group) for group in groups]
        tasks = template.at("dag.tasks").elements()
        widths.append(self._dag(tasks, scope, depth + 1))
        if limit := template.key("parallelism").number(0):
            # It limits the template's own steps, each of which may be several pods wide.
            steps = chain(tasks, *groups)
            widest = max((self._call(step, scope, depth + 1) for step in steps), default=0)
            widths = [min(max(widths), limit * widest)]
        if pod := self._pod(template):
            self.largest = resources.larger(self.largest, pod.requests())
            widths.append(1)
        self._widths[template.path] = min(max(widths), UNBOUNDED)
        return self._widths[template.path]

    def _dag(self, tasks: list[Field], scope: Scope, depth: int) -> int:
        """Tasks are joined into chains along their dependencies. Only one task of a chain runs at a time."""
        chains: dict[str, int] = {}
        for index, task in enumerate(tasks):
            depends = task.key("depends").text()
            # After `a || b`, either of the two may still be running.
            after = [] if "|" in depends else re.findall(r"(?<![-.\w])[-\w]+", depends)
            after += [each.text() for each in task.key("dependencies").elements()]
            before = next((chains.pop(name) for name in after if name in chains), 0)
            name = task.key("name").text()
            chains[f"{name}/{index}" if name in chains else name] = max(
                before, self._step(task, scope, depth)
            )
        return sum(chains.values())

    def _step(self, step: Field, scope: Scope, depth: int) -> int:
        handlers = self._handlers(step.key("onExit"), step.key("hooks"), scope, depth)
        width = max(self._call(step, scope, depth), handlers)
        return min(width * self._turns(step), UNBOUNDED)

    def _handlers(self, on_exit: Field, hooks: Field, scope: Scope, depth: int) -> int:
        widths = [self._call(hook, scope, depth) for hook in hooks.entries().values()]
        return max([self._named(on_exit, scope, depth) if on_exit.text() else 0, *widths])

    def _call(self, step: Field, scope: Scope, depth: int) -> int:
        if inline := step.key("inline"):
            return self._template(inline, scope, depth)
        if ref := step.key("templateRef"):
            return self._named(ref.key("template"), self._referenced(ref), depth)
        return self._named(step.key("template"), scope, depth)

    def _pod(self, template: Field) -> Pod | None:
        runs = [
            way for way in ("container", "script", "containerSet", "resource", "data") if template.key(way)
        ]
        if not runs:
            return None
        pod = Pod(pod_level=read_resources(self.setting("podResources")))
        for source in (self.setting("templateDefaults"), template):
            main = source.key(runs[0])
            if runs[0] == "containerSet":
                containers = read_containers(main.key("containers"))
            else:
                containers = (read_resources(main.key("resources"), "main"),)
            own = Pod(containers, read_containers(source.key("initContainers")))
            own = replace(own, pod_level=read_resources(source.key("podResources")))
            pod = pod.patched(own.with_containers(*read_containers(source.key("sidecars"))))
        own_patch = template.key("podSpecPatch") or self.setting("templateDefaults").key("podSpecPatch")
        return pod.patched(self._patch(self.setting("podSpecPatch"))).patched(self._patch(own_patch))

    def _filled(self, text: str) -> str:
        """With the workflow's own parameters put in. Others are known only at run time."""
        return _PARAMETER.sub(lambda match: self._parameters.get(match[1], match[0]), text, MAX_PARAMETERS)

    def _turns(self, step: Field) -> int:
        if listed := self._filled(step.key("withParam").text()):
            try:
                items = orjson.loads(listed)
            except orjson.JSONDecodeError:
                return UNBOUNDED
            return len(items) if isinstance(items, list) else UNBOUNDED
        sequence = step.key("withSequence")
        bounds = {name: Field(self._filled(f.text()), f.path) for name, f in sequence.entries().items() if f}
        if any("{{" in each.text() for each in bounds.values()):
            return UNBOUNDED
        if "count" in bounds:
            return bounds["count"].number()
        if sequence:
            start, end = (bounds[name].number() if name in bounds else 0 for name in ("start", "end"))
            return abs(end - start) + 1
        return len(step.key("withItems").elements()) or 1

    def _patch(self, patch: Field) -> Pod:
        """One that does not mention resources is passed over, as it may not parse until the workflow runs."""
        if patch.path not in self._patches and "resources" in (text := patch.text()):
            try:
                parsed = short_yaml.load(self._filled(text))
            except ValueError as error:
                patch.fail(f"it sets resources, but {error}")
            self._patches[patch.path] = read_pod_spec(Field(parsed, patch.path))
        return self._patches.get(patch.path, Pod())
