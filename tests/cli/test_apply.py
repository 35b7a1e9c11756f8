import json
import re
from pathlib import Path

import pytest

from tests.cli.commands import Command

GUIDE = (Path(__file__).parents[2] / "docs" / "queues-as-code.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("apply")).migrated()


def test_the_guides_file_prints_the_guides_difference_and_round_trips(command, tmp_path):
    (path := tmp_path / "queues.yaml").write_text(block("yaml"))
    assert command.output("apply", path, "--dry-run") == block("text")
    assert command.output("apply", path).endswith("Created 2, changed 1, deleted 0.\n")
    assert (
        command.output("apply", "-", stdin=command.output("export")) == "The queues already match the file.\n"
    )
    exported = json.loads(command.output("export", "--format", "json"))
    assert [queue["name"] for queue in exported["queues"]] == ["batch", "default", "research"]
    del exported["queues"][0]
    assert command.output("apply", "-", "--prune", stdin=json.dumps(exported)).startswith("- batch\n")


def test_each_problem_gets_a_line_with_its_place(command):
    lines = command.refusal("apply", "-", stdin="queues:\n- name: a\n  weight: 0\n  held: 2\n").splitlines()
    assert lines == [
        "karmada-queues: Nothing was changed.",
        "<stdin>, line 3: queue a: weight: Give a whole number from 1 to 1000000.",
        "<stdin>, line 4: queue a: held: Give true or false.",
    ]


def test_a_missing_file_gets_one_line(command):
    expected = "karmada-queues: none.yaml cannot be read: No such file or directory.\n"
    assert command.refusal("apply", "none.yaml") == expected
