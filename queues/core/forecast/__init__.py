"""Positions and expected release times, from replays of the scheduler."""
