"""Reading a short piece of YAML or JSON, within limits that keep it quick whatever it holds."""

from typing import Any

import yaml

MAX_LENGTH = 16_384
MAX_DEPTH = 24


def load(text: str) -> Any:
    """Raises ValueError, saying what is wrong."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters")
    try:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                raise ValueError("it has an alias or a tag, which are not read")
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} is not YAML or JSON: {error.problem}") from error
    except yaml.YAMLError as error:
        raise ValueError("it has a character that YAML does not allow") from error
