import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mmhar import InputError
from mmhar.synthesis import MOVES, Radar, load_motions, simulate_episode
from mmhar.synthesis.bodies.body import HEAD
from mmhar.synthesis.bodies.performer import Performer
from mmhar.synthesis.bodies.postures import begin, hold
from mmhar.synthesis.bodies.walking import walk
from mmhar.synthesis.mocap.playback import play

rng = np.random.default_rng
SLOW = Radar(frame_rate_hz=8)
# Our joint for each of the 20 stored ones: pelvis to head, left arm, right arm, left leg, right leg.
STORED = [0, 0, 1, 2, 3, 5, 7, 7, 4, 6, 8, 8, 9, 11, 13, 13, 10, 12, 14, 14]
LABELS = {"pick_up": "pick_up", "sit_down": "sit_down", "stand_up": "stand_up", "get_up": "stand_up"}
LABELS |= {"lie_down": "other", "walk": "walk", "squat": "other"}


def write_trial(path, move):
    """A short actor, who waits for a second before and after the move."""
    person = Performer(rng(0), 0, 0, 70)
    person.height_m = 1.2
    begin(person, MOVES[move].starts_from)
    hold(person, 1)
    if move == "walk":
        walk(person, np.array([[5.0, 2.0]]), 1.0)
    MOVES[move].perform(person)
    hold(person, 1)
    np.save(path, person.joints_at(np.arange(0, person.end_s, 1 / 30))[:, STORED].astype(np.float16))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("motion")
    lines = ["path,subject,label,description", "walk.npy,b,mixed,", "walk.npy,b,pick_up,no dip in it"]
    for move in LABELS:
        write_trial(root / f"{move}.npy", move)
        label = "other,squat3Reps" if move == "squat" else f"{move},"
        lines.append(f"{move}.npy,{'a' if move == 'pick_up' else 'b'},{label}")
    (root / "trials.csv").write_text("\n".join(lines))
    return root


def test_trials_are_sorted_by_move_and_chosen_by_actor(folder):
    motions = load_motions(folder)
    assert [trial.move for trial in motions.trials] == list(LABELS)
    assert motions.actors == ("a", "b")
    assert [trial.move for trial in motions.without(["b"]).trials] == ["pick_up"]
    with pytest.raises(InputError, match="no actor 'c'; there are a, b"):
        motions.without(["c"])


@pytest.mark.parametrize("move", LABELS)
def test_a_trial_stands_in_for_key_poses(folder, move):
    motions = load_motions(folder, share=1)
    (person,) = simulate_episode(move, rng(0), SLOW, 1, 1, aftermath="still", motions=motions).people
    played = person.moves[-1]
    assert played.activity == f"{move}@{'a' if move == 'pick_up' else 'b'}"
    assert person.segments[-2].activity == LABELS[move]
    assert person.segments[-2].end_s == played.end_s
    (plain,) = simulate_episode(move, rng(0), SLOW, 1, 0, motions=replace(motions, share=0)).people
    assert plain.moves[-1].activity == move


def check_playback(trial, seed, fastest_mps):
    person = Performer(rng(seed), 1, 3, 40 * seed)
    begin(person, MOVES[trial.move].starts_from)
    hold(person, 0.5)
    play(person, trial, 3.0)
    hold(person, 0.5)
    joints = person.joints_at(np.arange(0, person.end_s, 0.025))
    assert np.linalg.norm(np.diff(joints[:, : HEAD + 1], axis=0), axis=2).max() / 0.025 < fastest_mps
    assert np.linalg.norm(joints[:, 0, :2] - [1, 3], axis=1).max() < 3.6
    return joints[:, HEAD, 2] / person.height_m


def test_playback_is_smooth_and_scaled_to_the_body(folder):
    for trial in load_motions(folder).trials:
        for seed in range(4):
            heights = check_playback(trial, seed, 3.5)
            assert heights.max() == pytest.approx(0.95, abs=0.05)
            assert (heights.min() < 0.85) == (trial.move != "walk")


@pytest.mark.skipif("MMHAR_DATA" not in os.environ, reason="needs the real recordings")
def test_every_real_trial_plays_without_a_jump():
    trials = load_motions(Path(os.environ["MMHAR_DATA"], "motion")).trials
    assert sum(trial.move == "pick_up" for trial in trials) >= 50
    for seed, trial in enumerate(trials):
        assert check_playback(trial, seed, 8).max() < 1.3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "is not a NumPy array"),
        (b"junk", "is not a NumPy array"),
        (np.zeros((9, 17, 3)), "20 finite joints"),
        (np.full((9, 20, 3), np.nan), "20 finite joints"),
        (np.zeros((9, 20, 3)), "no trial that can be used"),
    ],
)
def test_a_bad_folder_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=r"has no trials\.csv"):
        load_motions(tmp_path)
    (tmp_path / "trials.csv").write_text("path,label\none.npy,walk\n")
    if isinstance(content, bytes):
        (tmp_path / "one.npy").write_bytes(content)
    elif content is not None:
        np.save(tmp_path / "one.npy", content)
    with pytest.raises(InputError, match=message):
        load_motions(tmp_path)
