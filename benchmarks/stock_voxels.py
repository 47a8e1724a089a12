"""RadHAR's voxel CNN + LSTM at its published size (Singh et al., 2019), in stock PyTorch, as a peer.

    python benchmarks/stock_voxels.py RADHAR SECONDS

It trains until SECONDS have passed since it started, then scores a sample of the test windows.
"""

import sys
import time

import numpy as np
import torch
from torch import nn

import mmhar
from mmhar.formats.dataset import load_dataset

GRID, WINDOW, STRIDE, BATCH, TESTED = (10, 32, 32), 60, 10, 20, 100


class Network(nn.Module):
    def __init__(self, classes):
        super().__init__()
        layers = []
        for inputs in (1, 32, 32):
            layers += [nn.Conv3d(inputs, 32, 3, padding=1), nn.ReLU(), nn.Conv3d(32, 32, 3, padding=1)]
            layers += [nn.ReLU(), nn.MaxPool3d(2)]
        self.frame = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.5))
        self.lstm = nn.LSTM(512, 16, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(32, classes))

    def forward(self, window):
        _, (last, _) = self.lstm(self.frame(window[:, None])[None])
        return self.head(last.flatten())


def voxels(recording, first):
    frames = (recording.frames(index, index + 1).points[:, :3] for index in range(first, first + WINDOW))
    return torch.from_numpy(np.array([np.histogramdd(frame, GRID)[0] for frame in frames], np.float32))


def main(folder, seconds):
    deadline, rng = time.perf_counter() + seconds, np.random.default_rng(0)
    dataset = load_dataset(folder)
    labels, windows = sorted({row.labels for row in dataset.rows}), {"train": [], "test": []}
    for row in dataset.rows:
        recording, label = mmhar.read(row.path, dataset.options), torch.tensor(labels.index(row.labels))
        starts = range(0, recording.frame_count - WINDOW + 1, STRIDE)
        windows[row.groups["split"].lower()] += [(recording, first, label) for first in starts]

    def draw(side, count):
        for index in rng.choice(len(windows[side]), count, replace=False):
            recording, first, label = windows[side][index]
            yield voxels(recording, first), label

    torch.manual_seed(0)
    network = Network(len(labels)).to(memory_format=torch.channels_last_3d)
    optimiser, updates = torch.optim.Adam(network.parameters(), 1e-3), 0
    while time.perf_counter() < deadline:
        optimiser.zero_grad()
        for window, label in draw("train", BATCH):  # One at a time: a whole batch would take over 6 GB.
            (nn.functional.cross_entropy(network(window), label) / BATCH).backward()
        optimiser.step()
        updates += 1
    with torch.inference_mode():
        right = [network.eval()(window).argmax() == label for window, label in draw("test", TESTED)]
    print(f"{np.mean(right):.0%} after {updates} updates, of {len(windows['train']) // BATCH} in an epoch")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
