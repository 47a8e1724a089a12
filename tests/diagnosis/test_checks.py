import re
from dataclasses import replace

import numpy as np
import pytest

from mmhar import Mount, Recording, read_pieces
from mmhar.diagnosis import survey
from mmhar.diagnosis.checks import diagnose
from mmhar.recording import Origin


def scene(count=20, period_s=0.05, step=0.07, bins=30, scale=(1, 1, 1), order=(0, 1, 2), frames=50):
    rng = np.random.default_rng(0)
    points = rng.uniform((-1, 1, -1, 0, 5), (1, 4, 1, 0, 30), (frames, count, 5))
    points[..., :3] = points[..., order] * scale
    points[..., 3] = rng.integers(-bins, bins + 1, (frames, count)) * step
    return Recording.from_frames(list(points), np.arange(frames) * period_s)


def failures(recording):
    return {check.name: check.advice for check in diagnose([recording]).checks if check.status == "fail"}


def test_a_suitable_recording_passes_every_check():
    found = diagnose([scene()])
    assert {check.status for check in found.checks} == {"pass"}
    assert (found.facts.frames, found.facts.points, found.facts.points_per_frame) == (50, 1000, 20)
    assert (found.facts.frame_rate_hz, found.facts.duration_s) == pytest.approx((20, 2.5))
    assert (found.facts.doppler_step_m_s, found.facts.doppler_limit_m_s) == pytest.approx((0.07, 2.1))


@pytest.mark.parametrize(
    ("recording", "name", "advice"),
    [
        (scene(count=0), "point cloud", "saw nothing"),
        (scene(period_s=1), "frame rate", "frameCfg"),
        (
            replace(scene(), origin=Origin(notes=("10 frames a second is assumed",))),
            "frame rate",
            "--frame-rate",
        ),
        (replace(scene(), origin=Origin(damaged_frames=5)), "damage", "baud"),
        (scene(count=4), "density", "CFAR"),
        (scene(step=0), "doppler", "velocity"),
        (scene(step=7), "doppler unit", "doppler[cm/s]=doppler"),
        (scene(step=1, bins=8), "doppler unit", "one bin"),
        (scene(scale=(1, 1, 0)).mounted(Mount(2, 15)), "height", "Falls"),
        (scene(step=0.6, bins=4), "doppler step", "loops"),
        (scene(step=0.02, bins=16), "doppler limit", "wrapped"),
        (scene(scale=(1, 1, 0)), "height", "elevation"),
        (scene(scale=(10, 10, 10)), "metres", "x[cm]"),
        (scene(order=(1, 0, 2)), "orientation", "--axes ros"),
    ],
)
def test_each_fault_fails_its_own_check_only(recording, name, advice):
    found = failures(recording)
    assert list(found) == [name]
    assert advice in found[name]


def test_a_calm_scene_says_nothing_of_the_doppler_limit():
    assert not failures(scene(bins=1))


def test_pieces_give_the_facts_of_the_whole(monkeypatch):
    monkeypatch.setattr(survey, "_SAMPLE_POINTS", 300)
    whole = scene(bins=10, step=0.125)
    whole = replace(whole, times=whole.times + 30 * (np.arange(50) >= 20))
    facts = diagnose(whole.frames(start, start + 10) for start in range(0, 50, 10)).facts
    assert facts == diagnose([whole]).facts
    assert (facts.pauses, facts.longest_pause_s) == (1, pytest.approx(30.05))


def test_noise_up_to_a_wide_doppler_limit_is_still_in_metres_a_second():
    assert not failures(scene(step=0.15, bins=64))


@pytest.mark.parametrize("name", ["coarse", "office", "sparse", "lab", "cluttered", "gestures"])
def test_no_real_recording_is_refused(real_data, name):
    paths = sorted(
        path for path in real_data(name).rglob("*.csv") if not re.search("manifest|counts", str(path))
    )
    assert paths and not [
        path for path in paths[:: max(1, len(paths) // 15)] if diagnose(read_pieces(path)).refusals
    ]
