"""The file's JSON Schema, for editors. It is drawn from the fields that read the file."""

from typing import Any

from rest_framework import serializers
from rest_framework.fields import Field

from queues.core.sizing import rules
from queues.services import fields
from queues.services.setup import document
from queues.services.setup.section import Section

Schema = dict[str, Any]

_TEXT = {"type": "string"}
# YAML takes a name such as 2030 for a number. The file is read as it is written, so that does no harm.
_WORD = {"type": ["string", "number"]}


def json_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Karmada Queues set-up",
        "description": "The file that `karmada-queues apply` reads. A section that is left out is untouched.",
        **_object({"$schema": _TEXT, **{each.key: _section(each) for each in document.SECTIONS}}),
        "patternProperties": {"^x-": {"description": "A place to keep anchors."}},
        "definitions": {"count": _count()},
    }


def _section(section: Section) -> Schema:
    properties = {name: _field(name, field) for name, field in section.fields.items()}
    required = [name for name, field in section.fields.items() if field.required]
    for name in properties.keys() - {*required, *section.kept}:
        properties[name]["default"] = section.defaults[name]
    ignored = {f"^({'|'.join(section.read_only)})$": {"description": "The API adds it. It is ignored here."}}
    entry = _object(properties, *required) | {"patternProperties": ignored}
    return entry if section is document.FEDERATION else _list(entry, maxItems=section.most)


def _field(name: str, field: Field[Any, Any, Any, Any]) -> Schema:
    forms = [_size_rule(), _TEXT] if name == "size" else _forms(field)
    if field.allow_null or _takes_null(field):
        forms.append({"type": "null"})
    about = {"description": str(field.help_text)} if field.help_text else {}
    return about | (forms[0] if len(forms) == 1 else {"anyOf": forms})


def _takes_null(field: Field[Any, Any, Any, Any]) -> bool:
    """A key with nothing after it is empty text, which some fields take."""
    try:
        field.run_validation(None)
    except serializers.ValidationError:
        return False
    return True


def _forms(field: Field[Any, Any, Any, Any]) -> list[Schema]:
    """The ways to write a value, the plainest first."""
    match field:
        case fields.Switch():
            return _switch()
        case fields.Choice() | serializers.ChoiceField():
            return [{"enum": list(field.choices)}, _in_any_case(*field.choices)]
        case fields.Whole():
            bounds = {"minimum": field.min_value, "maximum": field.max_value}
            return [{"type": "integer", **bounds}, _TEXT | {"pattern": r"^[+-]?[0-9][0-9.eE+]*$"}]
        case fields.Capacity():
            return [{"type": "object", "additionalProperties": _WORD}, _TEXT]
        case serializers.ListField():
            return [_list(_WORD), _TEXT]
        case _:
            # Names, durations, amounts and dates, whose rules say more than a schema can.
            return [_WORD]


def _switch() -> list[Schema]:
    return [{"type": "boolean"}, _in_any_case("true", "false", "yes", "no", "on", "off")]


def _in_any_case(*words: str) -> Schema:
    """A schema's patterns have no flags."""
    spelt = ("".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else f"[{c}]" for c in w) for w in words)
    return _TEXT | {"pattern": f"^({'|'.join(spelt)})$"}


def _size_rule() -> Schema:
    switch = {"anyOf": _switch()}
    part = {
        "template": {"anyOf": [_TEXT, _list(_TEXT)]},
        "count": {"$ref": "#/definitions/count"},
        **dict.fromkeys(("name", "each", "only", "skip"), _TEXT),
        "optional": switch,
    }
    parts = _list(_object(part, "template"), minItems=1, maxItems=rules.MAX_PARTS)
    return _object({"parts": parts, "per_node": switch, "suspend": _TEXT, "completions": _TEXT}, "parts")


def _count() -> Schema:
    terms = _list({"$ref": "#/definitions/count"}, minItems=1, maxItems=rules.MAX_TERMS)
    operation = _object(dict.fromkeys(rules.OPERATORS, terms)) | {"minProperties": 1, "maxProperties": 1}
    return {"anyOf": [{"type": ["integer", "string"]}, operation]}


def _object(properties: Schema, *required: str) -> Schema:
    needed = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **needed, "additionalProperties": False}


def _list(items: Schema, **bounds: int) -> Schema:
    return {"type": "array", **bounds, "items": items}
