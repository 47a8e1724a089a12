"""Tiny scenes of blobs, for stepping the tracker and training in seconds."""

import numpy as np

from mmhar import Recording
from mmhar.formats import write


def blob_scene(bodies, seconds, rate_hz=18.0, points=20, seed=0):
    """Each body maps a time to its centre (x, y, z), or to None while it gives no points."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    frames = []
    for time in times:
        clouds = [np.zeros((0, 4))]
        for body in bodies:
            if (centre := body(time)) is not None:
                velocity = (np.array(body(time + 0.01) or centre) - centre) / 0.01
                xyz = centre + rng.normal(0, (0.12, 0.1, 0.25), (points, 3))
                doppler = velocity @ centre / np.linalg.norm(centre) + rng.normal(0, 0.12, points)
                clouds.append(np.column_stack([xyz, doppler]))
        frames.append(np.concatenate(clouds))
    return Recording.from_frames(frames, times)


def staying(x, y, start_s=0.0, end_s=np.inf):
    return lambda time: (x, y, 1.0) if start_s <= time < end_s else None


def walking(start, velocity, end_s=np.inf):
    return lambda time: (*(np.array(start) + time * np.array(velocity)), 1.0) if time < end_s else None


def pacing(start, end, speed=1.0):
    start, way = np.array(start), np.subtract(end, start)
    return lambda time: (*(start + (1 - abs(time * speed / np.linalg.norm(way) % 2 - 1)) * way), 1.0)


def doing(label, x=0.0, y=2.5):
    rise = {"up": 0.9, "down": -0.9, "stay": 0.0}[label]
    return lambda time: (x, y, 1.0 + rise * (np.clip(time - 1, 0, 1) - 0.5))


def write_blob_set(folder, classes=("up", "down"), subjects=("a", "b"), takes=3, suffix=".csv"):
    """Class folders, and a manifest if there are subjects. A class such as `up+down` has two people."""
    lines = ["path,label,subject"]
    for index, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        bodies = [doing(label, x=1.6 * place - 1) for place, label in enumerate(name.split("+"))]
        for number, subject in enumerate(takes * (subjects or ("",))):
            path = f"{name}/{number}{suffix}"
            write(blob_scene(bodies, 3, seed=100 * index + number), folder / path)
            lines.append(f"{path},{name},{subject}")
    if subjects:
        (folder / "manifest.csv").write_text("\n".join(lines))
    return folder
