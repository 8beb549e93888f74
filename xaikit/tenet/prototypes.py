"""Pooling that keeps small objects: how closely does any cell of an image resemble each typical cell?"""

import torch
from torch import nn
from torch.nn.functional import linear, normalize

K_MEANS_ROUNDS = 6
CELLS_AT_ONCE = 4096


class Prototypes(nn.Module):
    centre: torch.Tensor
    directions: torch.Tensor

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("directions", torch.zeros(count, width))

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        """(images, count) from a grid (images, width, rows, columns)."""
        cosines = linear(normalize(cells.flatten(2).mT - self.centre, dim=2), self.directions)
        # Cubing fades the weak resemblances that every image has.
        return cosines.amax(dim=1).float().relu() ** 3

    def fit(self, cells: torch.Tensor) -> None:
        """Spherical k-means on (cells, width), which come in random order. It uses no label."""
        self.centre.copy_(cells.mean(dim=0))
        cells = normalize(cells - self.centre, dim=1)
        directions = cells[torch.arange(len(self.directions)) % len(cells)]
        for _ in range(K_MEANS_ROUNDS):
            nearest = torch.cat([(part @ directions.T).argmax(dim=1) for part in cells.split(CELLS_AT_ONCE)])
            # A trace of the old direction keeps a prototype that no cell chose.
            directions = normalize((1e-4 * directions).index_add(0, nearest, cells), dim=1)
        self.directions.copy_(directions)
