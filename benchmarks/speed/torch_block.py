"""The paper's cross-task nearest neighbour block (equations 2 to 11) in plain PyTorch."""

import torch
from torch import Tensor, nn


class NearestNeighbourBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w1 = nn.Linear(4 * width, 4 * width)
        self.w2 = nn.Linear(4 * width, 4 * width)
        self.w3 = nn.Linear(4 * width, 2 * width)
        self.w4 = nn.Linear(2 * width, width)
        self.w5 = nn.Linear(width, 1)
        self.w6 = nn.Linear(3, 3)
        self.w7 = nn.Linear(6, 3)
        self.dropout = nn.Dropout(0.1)

    def forward(self, prototypes: Tensor, queries: Tensor) -> Tensor:
        """Three source and three target prototypes -> three probabilities per query."""
        scores = self._match(*torch.broadcast_tensors(prototypes[None], queries[:, None]))
        source, target = (self.w6(side).sigmoid() for side in scores.chunk(2, dim=-1))
        gate = self.w7(scores).sigmoid()
        return (gate * source + (1 - gate) * target).softmax(dim=-1)

    def _match(self, p: Tensor, q: Tensor) -> Tensor:
        features = torch.cat([p, q, p * q, p - q], dim=-1)
        for layer in (self.w1, self.w2):
            features = self.dropout(layer(features).tanh()) + features
        for layer in (self.w3, self.w4):
            features = self.dropout(layer(features).tanh())
        return self.w5(features).sigmoid().squeeze(-1)
