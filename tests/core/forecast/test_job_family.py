import pytest

from queues.core.forecast.job_family import job_family


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("train-x7k2p", "train-bq9zd"),
        ("backup-28912345", "backup-28912405"),
        ("shard7", "shard12"),
        ("etl-2026-01-05", "etl-2026-01-06"),
        ("etl-20260105t0300z", "etl"),
        ("build-3fa9c1e-1", "build-77b02ad-2"),
        ("eval-0b9e4c1a-7d2f-4e55-9a10-abcdefabcdef", "eval-3"),
        ("resnet50-x7k2p", "resnet50-4"),
    ],
)
def test_names_that_differ_in_a_generated_or_numbered_suffix_are_alike(one, other):
    assert job_family("team", "Job", one) == job_family("team", "Job", other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("train-small", "train-large"), ("resnet50-x7k2p", "resnet101-x7k2p"), ("db-facade", "db-decade")],
)
def test_names_that_differ_in_a_word_are_not(one, other):
    assert job_family("team", "Job", one) != job_family("team", "Job", other)


def test_jobs_of_another_namespace_or_kind_are_not_alike():
    assert len({job_family(*each, "train") for each in (("a", "Job"), ("b", "Job"), ("a", "RayJob"))}) == 3
