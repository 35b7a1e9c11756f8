"""How a workload that is asleep or at zero replicas is shown, and how it is woken."""

from rest_framework import serializers

from queues.api.framework.shapes import Quantities, Shape
from queues.core.zero.status import Presence, Why
from queues.services.fields import Whole


class ZeroSerializer(Shape):
    since = serializers.DateTimeField()
    why = serializers.ChoiceField([why.value for why in Why])
    why_text = serializers.CharField()
    stranded = serializers.CharField(
        help_text="deleted, paused or failing, of the schedule or idle rule that should wake it. Else empty."
    )
    stranded_text = serializers.CharField()
    evidence = serializers.CharField(help_text="The test that made it a workload.")
    evidence_text = serializers.CharField()
    wakes_to = serializers.IntegerField(allow_null=True, help_text="Null if no count is known.")
    cost = Quantities(help_text="Of waking; for one replica if no count is known.")
    has_room = serializers.BooleanField(help_text="Whether it could be released now.")
    room_reason = serializers.CharField(help_text="The reason that it would wait with. Empty if it has room.")
    room_text = serializers.CharField()
    parked = serializers.BooleanField()
    members = serializers.ChoiceField([presence.value for presence in Presence])
    members_text = serializers.CharField()
    remedy = serializers.CharField(help_text="Empty when there is nothing to mend.")


class SleeperSerializer(Shape):
    method = serializers.CharField(help_text="scale or hold.")
    replicas = serializers.IntegerField(help_text="What it slept down to.")
    wakes_to = serializers.IntegerField(allow_null=True)
    since = serializers.DateTimeField()
    why = serializers.CharField(help_text="person, schedule or idle.")
    why_text = serializers.CharField()
    stranded = serializers.CharField(help_text="As in `zero`.")
    stranded_text = serializers.CharField()


class WakeSerializer(Shape):
    replicas = Whole(
        1, required=False, allow_null=True, help_text="The count that it had, unless given. Not after a hold."
    )
