"""Groups similar jobs into a family, whose past run times predict those of its new jobs."""

import re

_SUFFIX = re.compile(
    r"""[-._](
        [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}  # a UUID
        | [0-9]+(t[0-9]+z?)?                       # a counter, a date or time, a CronJob's minute
        | [bcdfghjklmnpqrstvwxz24-9]{5,10}         # generateName and template hashes have no vowels
        | (?=[a-f]*[0-9])[0-9a-f]{6,}              # a commit or a digest
    )$""",
    re.VERBOSE,
)


def job_family(namespace: str, kind: str, name: str) -> str:
    """The namespace, the kind, and the name without its generated or numbered suffixes."""
    stem = name
    while (suffix := _SUFFIX.search(stem)) and suffix.start():
        stem = stem[: suffix.start()]
    # Trailing digits are a counter in "shard7". After another suffix is removed, as from "resnet50-x7k2p", they are
    # part of the name.
    if stem == name:
        stem = name.rstrip("0123456789")
    return f"{namespace}/{kind}/{stem}"
