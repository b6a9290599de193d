from copy import deepcopy
from unittest.mock import Mock

import torch

from ait_osd.models.pretrained.dino import Dino
from ait_osd.models.propose_match.default.descriptors import descriptor_width
from ait_osd.models.propose_match.default.examples import Examples
from ait_osd.models.propose_match.default.matcher import LearnedMatcher
from ait_osd.models.propose_match.parts import Crops, Proposals
from ait_osd.models.utils import CudaGraphs
from ait_osd.structures.query import Query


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


@torch.no_grad()
def test_the_replayed_matcher_scores_each_window_as_the_cpu_does(cuda):
    on_cpu = LearnedMatcher()
    on_cpu.init_pretrained()
    on_gpu = deepcopy(on_cpu).to(cuda)
    for _ in range(4):
        corners, tokens = 60 * torch.rand(200, 2), torch.randint(-127, 127, (8, 37, 384), dtype=torch.int8)
        embeddings, example = torch.rand(200, descriptor_width(384)), torch.rand(sum(Examples.widths(384)))
        scores = []
        for matcher, device in ((on_cpu, "cpu"), (on_gpu, cuda)):
            boxes = torch.cat([corners, corners + 9], 1).to(device)
            crops = Crops(torch.arange(8).to(device), tokens.to(device))
            proposals = Proposals(None, boxes, boxes[:, 0] / 60, size=(70, 70), crops=crops)
            scores.append(matcher.match(proposals, embeddings.to(device), Query("", (example,)))[0].cpu())
        torch.testing.assert_close(*scores, atol=1e-6, rtol=0.02)
    assert len(on_gpu._graphs._captured) == 1
