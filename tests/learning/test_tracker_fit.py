from dataclasses import replace

import numpy as np
import pytest
from blobs import blob_scene, pacing, staying

from mmhar.formats import write
from mmhar.learning.data.real_rooms import Counted, RoomRecording
from mmhar.learning.tracker_fit.fitting import fit_tracker
from mmhar.learning.tracker_fit.groups import composed
from mmhar.learning.tracker_fit.material import HALVES
from mmhar.learning.tracker_fit.scoring import score_groups
from mmhar.learning.tracker_fit.search import search_settings
from mmhar.learning.tracker_fit.simulations import simulated
from mmhar.learning.tracker_fit.truth import from_room
from mmhar.tracking.judge import NO_OPINION, shipped_weights
from mmhar.tracking.settings import RANGES, Settings, shipped_settings

WALKER = pacing((-1, 1.5), (1, 3.5))


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """A walker, and a spot that echoes throughout."""
    path = tmp_path_factory.mktemp("room") / "walk.csv"
    scene = blob_scene([WALKER, staying(2.5, 5)], 20, rate_hz=10)
    write(scene.select(np.arange(len(scene.points)) % 40 < 26), path)
    return from_room(RoomRecording("gait", path.name, path, counts=(Counted(1),)))


def test_a_real_path_is_found_in_hindsight(walk):
    true = np.array([WALKER(time)[:2] for time in walk.recording.times])
    assert np.linalg.norm(walk.places[:, 0] - true, axis=1).max() < 0.45


def test_composed_people_own_the_points_at_their_places(walk):
    scene = composed("pair", [walk], 2, np.random.default_rng(0))
    own = scene.owners >= 0
    places = scene.places[scene.recording.frame_indices[own], scene.owners[own]]
    assert set(scene.owners[own]) == {0, 1}
    assert np.linalg.norm(scene.recording.points[own, :2] - places, axis=1).mean() < 0.3


def test_a_short_fit_finds_people(walk):
    scenes = [simulated(np.random.default_rng(seed)) for seed in range(40)]
    settings, weights = fit_tracker({}, scenes, trials=2, updates=300)
    before, after = (score_groups([walk], settings, one)["gait"] for one in (NO_OPINION, weights))
    assert before.wholeness == 0
    assert after.wholeness > 0.9


def test_a_search_mends_a_poor_setting(walk):
    timid = replace(shipped_settings(), confirm_at=3.0, judging_s=0.4)
    found = search_settings([walk], timid, shipped_weights(), 30)
    before, after = (score_groups([walk], one, shipped_weights())["gait"] for one in (timid, found))
    assert np.mean(after) > np.mean(before)


def test_the_shipped_fit_is_within_its_ranges_and_blind_to_cluttered():
    for settings in (Settings(), shipped_settings()):
        assert all(low <= getattr(settings, name) <= high for name, (low, high) in RANGES.items())
    assert "cluttered" not in HALVES["a"] + HALVES["b"]
