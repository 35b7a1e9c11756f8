import json

import pytest
import yaml
from jsonschema import Draft7Validator

from queues.services.setup import schema
from tests.services.setup.support import DOCS, EVERYTHING, QUEUES_ONLY, apply, stored

PUBLISHED = json.loads((DOCS / "queues.schema.json").read_text())


def is_valid(text):
    # An editor reads a date as text.
    return Draft7Validator(PUBLISHED).is_valid(json.loads(json.dumps(yaml.safe_load(text), default=str)))


def test_the_published_schema_is_todays():
    Draft7Validator.check_schema(PUBLISHED)
    assert schema.json_schema() == PUBLISHED, "Run: karmada-queues export --schema > docs/queues.schema.json"


@pytest.mark.django_db
@pytest.mark.parametrize(
    "text",
    [QUEUES_ONLY, EVERYTHING, "queues: [{name: 2030, order: FIFO, held: 'Yes', weight: '2', version: 3}]"],
)
def test_it_takes_what_apply_takes_and_what_export_writes(text):
    apply(text)
    assert is_valid(text)
    assert is_valid(json.dumps(stored()))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("idle_rules", "idle-rules"),
        ("capacity", "capacty"),
        ("fair-share", "fairest"),
        ("follow_clusters: true", "follow_clusters: maybe"),
        (", selector: gpu=h100", ""),
        ("first", "last"),
        ("pools: [h100]", "weight: 0"),
    ],
)
def test_it_marks_mistakes(old, new):
    assert not is_valid(EVERYTHING.replace(old, new))
