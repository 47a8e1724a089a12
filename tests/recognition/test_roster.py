import numpy as np
import pytest

from mmhar import Room
from mmhar.recognition.alarms import Alarms
from mmhar.recognition.clock import Clock
from mmhar.recognition.recent_points import RecentPoints
from mmhar.recognition.roster import Descent, Roster


@pytest.mark.parametrize("times", [[8.0], np.arange(2.1, 8, 0.05)], ids=["at once", "frame by frame"])
def test_a_track_that_loses_its_person_is_someone_new_once_it_moves_off(times):
    """Two tracks take turns at a faller's spot, and the second then walks away."""
    roster = Roster(Clock(), RecentPoints(), Alarms(Room(), 60), keep_history=True)
    for track, xs in {1: [0] * 15 + [-1] * 15 + [0.5] * 50, 2: [1] * 50 + [4] * 30}.items():
        roster.observe(track, 80, np.array([(x, 2, 1) for x in xs], np.float32), [])
    roster.enter(1, 0.0)
    roster.observe(1, 80, np.empty((0, 3), np.float32), [Descent("fall", 1.0, (0.0, 2.0, 1.0))])
    roster.enter(2, 2.0)
    events = [event for time in times for event in roster.settle(time)]
    assert [(event.type, round(event.time_s, 1)) for event in events] == [
        ("entered", 0.0),
        ("fall", 1.0),
        ("entered", 5.1),
    ]
