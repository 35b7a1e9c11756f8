import pytest

from queues.core.objects import binding as bindings
from queues.core.objects.kinds import Kinds
from queues.core.zero.status import Safeguards, on_members
from tests.recordings import names_in, needs_recordings, recorded

ON_MEMBERS = {
    "zero-born-with-requests": "never-placed",
    "zero-born-without-requests": "exposed",
    "zero-kept-by-gate": "kept",
    "zero-kept-by-scheduler-flag": "exposed",
    "zero-parked-after-join": "kept",
    "zero-removed-from-members": "removed",
    "zero-spread-to-joined-cluster": "exposed",
}


@needs_recordings
def test_each_recorded_zero_is_placed_as_karmada_left_it():
    def presence(name):
        binding = bindings.read(recorded(f"bindings/{name}"), Kinds())
        clusters = [target.cluster for target in binding.targets]
        return on_members(clusters, parked=binding.suspended, born="born" in name, safeguards=Safeguards())[0]

    assert {name: presence(name) for name in names_in("bindings") if name.startswith("zero-")} == ON_MEMBERS


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"observe_only": True}, "OBSERVE_ONLY"),
        ({"gate_registered": False}, "install"),
        ({"parks": False}, "PARK"),
    ],
)
def test_the_remedy_for_exposure_names_what_is_missing(given, remedy):
    assert remedy in on_members(["a"], parked=False, born=True, safeguards=Safeguards(**given)).remedy
