from copy import deepcopy
from unittest.mock import Mock

import torch

from ait_osd.models.pretrained.dino import Dino
from ait_osd.models.utils import CudaGraphs


@torch.no_grad()
def test_a_shape_that_recurs_is_replayed_and_earlier_results_stay(cuda):
    graphs, double = CudaGraphs(), Mock(side_effect=lambda values: (2 * values,), __name__="double")
    results = [graphs(double, torch.full([2 + step % 2], step, device=cuda))[0] for step in range(12)]
    assert [each.tolist() for each in results] == [[2 * step] * (2 + step % 2) for step in range(12)]
    assert double.call_count == 6
    deepcopy(graphs)(double, results[0])
    assert double.call_count == 7


@torch.no_grad()
def test_a_replayed_network_gives_what_it_gave_before(cuda):
    dino = Dino("facebook/dinov2-small").to(cuda)
    images = torch.randint(256, (2, 1, 3, 28, 42), dtype=torch.uint8)
    eager = list(map(dino, images))
    assert all(dino(images[index]).equal(eager[index]) for index in (0, 1, 0))
