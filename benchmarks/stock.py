"""The paper's pipeline from stock parts, as a peer: pandas, scikit-learn's DBSCAN, a PyTorch LSTM.

    python benchmarks/stock.py CLIP.csv

Its weights are random: only its time matters.
"""

import sys

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import DBSCAN


class StockPipeline:
    def __init__(self):
        self.lstm, self.head = torch.nn.LSTM(9, 96).eval(), torch.nn.Linear(96, 5).eval()
        self.state = None

    @torch.inference_mode()
    def push(self, points):
        """One frame of x, y, z and Doppler: the largest cluster's statistics go through one LSTM step."""
        labels = DBSCAN(eps=0.4, min_samples=1).fit_predict(points[:, :3])
        body = points[labels == np.bincount(labels).argmax()]
        features = np.concatenate([body.mean(0), body.std(0), [len(body)]], dtype=np.float32)
        output, self.state = self.lstm(torch.from_numpy(features)[None], self.state)
        return int(self.head(output).argmax())


if __name__ == "__main__":
    pipeline = StockPipeline()
    frames = pd.read_csv(sys.argv[1]).groupby("timestamp")[["x", "y", "z", "doppler"]]
    print([pipeline.push(frame.to_numpy()) for _, frame in frames][-1])
