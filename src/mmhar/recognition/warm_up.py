"""Getting the kernels ready before they are needed, by running them on one made-up point."""

import numpy as np

from mmhar.recognition.floor.descent import start_watch
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Recording
from mmhar.tracking.columns import COLUMNS
from mmhar.tracking.traces import Trace
from mmhar.tracking.tracker import Tracker


def load_tracking() -> None:
    """Load the tracker's kernels, compiling any that Numba has not cached."""
    frame = Recording.from_frames([np.ones((1, 3))], [0.0])
    Tracker().push(frame, frame.times)


def load_recognition(model: Model | None = None) -> None:
    """The same for those that describe people, label them, and watch someone who is down."""
    points = np.ones((1, COLUMNS), np.float32)
    Recognizer(model).name_activities([Trace(1, 0.0, 1.0, points, np.zeros(1), np.zeros(1, np.int64))])
    start_watch(points, np.array([0, 1]), points[:, :3], [], was_slow=False)
