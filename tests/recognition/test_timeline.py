from itertools import groupby

import numpy as np

from mmhar.recognition.viterbi import UNSURE, Decoder
from mmhar.results import ACTIONS, OTHER, POSTURES

LABELS = (*ACTIONS, *POSTURES, OTHER)


def decode(script, labels=LABELS, knows_postures=True):
    """Each line of the script is a label, its steps, and optionally False where there are no points."""
    scores = np.array(
        [4.0 * (np.array(labels) == line[0]) for line in script for _ in range(line[1])], np.float32
    )
    seen = np.array([len(line) == 2 for line in script for _ in range(line[1])])
    decoder = Decoder(labels, knows_postures)
    settled = np.vstack([decoder.push(scores, seen), decoder.flush()])[:, 0].astype(int)
    return [(None if index == UNSURE else labels[index], len(list(run))) for index, run in groupby(settled)]


def test_clear_scores_come_out_unchanged():
    script = [("standing", 12), ("walk", 30), ("fall", 10), ("lying", 20), ("stand_up", 15), ("standing", 9)]
    assert decode(script) == script


def test_a_flicker_is_removed():
    assert decode([("walk", 20), ("fall", 2), ("walk", 20)]) == [("walk", 42)]


def test_a_posture_holds_while_there_are_no_points():
    script = [("sit_down", 12), ("sitting", 10), ("standing", 500, False)]
    assert decode(script) == [("sit_down", 12), ("sitting", 510)]


def test_a_posture_is_remembered_across_other_movement():
    script = [("sit_down", 12), ("sitting", 10), ("other", 30), ("standing", 30, False)]
    assert decode(script)[-1] == ("sitting", 30)


def test_a_model_without_postures_waits_until_a_label_stands_out():
    assert decode([("none", 20), ("fall", 10)], ("fall", "walk", "wave"), False) == [(None, 20), ("fall", 10)]
