import json

import pytest

from queues.kubectl import manifests
from queues.kubectl.errors import Failure

JOB = """\
# Grüße
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations: {since: 2030-01-31}
spec:
  template:
    spec:
      containers:
      - {name: a, resources: &size {requests: {cpu: 0.5}}}
      - {name: b, resources: {<<: *size}}
"""
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: hunter2}\n"


def read(home, content):
    (home / "job.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return manifests.read(["job.yaml"], recursive=False)


def test_a_file_reads_the_same_however_it_was_saved(home):
    [clean] = read(home, JOB)
    assert clean["metadata"]["annotations"] == {"since": "2030-01-31"}
    fetched = clean | {"status": {}, "metadata": clean["metadata"] | {"managedFields": []}}
    for variant in (
        JOB.replace("\n", "\r\n").encode("utf-8-sig"),
        JOB.encode("utf-16"),
        JOB.encode("latin-1"),
        JOB.replace("  ", "\N{NO-BREAK SPACE} "),
        f"---\n# empty\n---\n{SECRET}---\n{JOB}...\n",
        json.dumps(clean, indent="\t"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [fetched]}),
    ):
        assert read(home, variant) == [clean]
    assert read(home, json.dumps(clean) + "\n" + json.dumps(clean)) == [clean, clean]


def test_a_folder_is_read_as_kubectl_reads_one(home):
    (home / "app/more").mkdir(parents=True)
    for name in ("a.yaml", "b.yml", "notes.txt", "more/c.yaml"):
        (home / "app" / name).write_text(JOB)
    assert [len(manifests.read(["app"], recursive=each)) for each in (False, True)] == [2, 3]


BOMB = JOB + "x0: &x0 [a, a]\n" + "".join(f"x{n}: &x{n} [*x{n - 1}, *x{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "there is no workload in job.yaml"),
        (SECRET, "there is no workload in job.yaml"),
        (JOB + "\tbad: [", "job.yaml, line 13: this is not YAML"),
        ("- a list", "not a Kubernetes object"),
        ("\x00\x01\x02\x03\x04", "not YAML or JSON"),
        ("a: " + "[" * 61 + "]" * 61, "nested more than 60 deep"),
        ("[" * 100_000, "nest"),
        (JOB + "x: &x [*x]", "a value that JSON cannot hold"),
        (JOB + "x: .inf", "a value that JSON cannot hold"),
        (JOB + "x: !!python/name:os.getcwd", "line 13: this is not YAML"),
        (BOMB, "more than 1 MiB"),
    ],
    ids=lambda text: repr(text[-20:]),
)
def test_a_bad_file_is_refused_with_its_cause(home, content, cause):
    with pytest.raises(Failure, match=cause):
        read(home, content)
