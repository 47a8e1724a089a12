import subprocess
import sys

import numpy as np

from mmhar.synthesis import simulate_clip

PROGRAM = """
import gc, sys
import mmhar
from numba.core.registry import CPUDispatcher
from mmhar.recognition import warm_up

def loaded():
    return sum(len(one.signatures) for one in gc.get_objects() if type(one) is CPUDispatcher)

warm_up.load_tracking()
warm_up.load_recognition()
before = loaded()
events = mmhar.Recognizer().run(mmhar.read(sys.argv[1])).events
assert "fall" in [event.type for event in events] and loaded() == before > 0
"""


def test_a_fall_needs_no_kernel_that_warming_up_left_out(tmp_path):
    simulate_clip(["fall"], np.random.default_rng(0), duration_s=8).recording.save(tmp_path / "fall.parquet")
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path / "fall.parquet"], check=True)
