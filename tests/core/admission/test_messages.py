import pytest

from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.admission.reasons import Flag, Reason
from queues.core.quota.tree import QuotaScope

GPU = "nvidia.com/gpu"
FACTS = Facts(
    queue=QuotaScope("research", capacity={GPU: 8, "cpu": 64_000}, used={GPU: 7}, service_usage={GPU: 5}),
    federation=QuotaScope("the federation", capacity={"cpu": 2000}, used={"cpu": 2500}),
    wants={GPU: 4, "cpu": 1500, "pods": 4},
    demand={GPU: 9, "cpu": 1500},
)


@pytest.mark.parametrize(
    ("reason", "message"),
    [
        ("QueueFull", "needs 4 nvidia.com/gpu; research has 1 of 8 free"),
        ("FederationFull", "needs 1.5 cpu; the federation has 0 of 2 free"),
        ("NeverFits", "needs 9 nvidia.com/gpu in all; research has a capacity of 8"),
        ("BlockedByServices", "needs 4 nvidia.com/gpu; work that does not end holds 5 of 8 in research"),
    ],
)
def test_a_message_gives_the_figures_of_what_is_short(reason, message):
    assert messages.word(reason, FACTS) == message


def test_several_short_resources_share_one_sentence():
    queue = QuotaScope("research", capacity={GPU: 8, "cpu": 2000}, used={GPU: 7, "cpu": 1000})

    message = messages.word("QueueFull", FACTS._replace(queue=queue))

    assert (
        message
        == "needs 1.5 cpu and 4 nvidia.com/gpu; research has 1 of 2 cpu and 1 of 8 nvidia.com/gpu free"
    )


def test_every_reason_and_flag_has_words_even_when_the_figures_have_moved_on():
    roomy = Facts(QuotaScope("research"), QuotaScope("the federation"))

    assert all(messages.word(reason, roomy) for reason in Reason)
    assert all(messages.word_flag(flag, "DaemonSet.apps") for flag in Flag)
