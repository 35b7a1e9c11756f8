"""What makes jobs like each other, so that the run times of some foretell those of the rest."""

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
    """The namespace, the kind, and the name less its generated or numbered suffixes."""
    stem = name
    while (suffix := _SUFFIX.search(stem)) and suffix.start():
        stem = stem[: suffix.start()]
    # Digits that touch a word count jobs in "shard7", but belong to the name in "resnet50-x7k2p".
    if stem == name:
        stem = name.rstrip("0123456789")
    return f"{namespace}/{kind}/{stem}"
