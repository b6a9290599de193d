import pytest
import torch

from ait_osd import OneShotInferencer
from ait_osd.models.propose_match.detector import ProposeAndMatch
from ait_osd.models.propose_match.parts import Proposals
from tests.blobs import CONFIG


class Script(torch.nn.Module):
    """Every part of a detector that, like DETR, segments only its own proposals: a mask fills its proposal's box."""

    def __init__(self, scores):
        super().__init__()
        self.scores = scores

    def propose(self, image):
        return Proposals(image, torch.tensor(list(self.scores)).view(-1, 4).float(), torch.ones(len(self.scores)))

    def embed_examples(self, patches):
        return torch.zeros(len(patches), 1)

    def embed_proposals(self, proposals):
        return torch.zeros(len(proposals.boxes), 1)

    def match(self, proposals, embeddings, query):
        scores = torch.tensor([by_name.get(query.name, 0.0) for by_name in self.scores.values()])
        return scores, scores >= 0.5

    def check_trained(self):
        pass

    def segment(self, proposals, indices):
        """A later proposal is in front of an earlier one."""
        logits = torch.full((len(indices), *proposals.image.shape[1:]), -1.0)
        for values, index in zip(logits, indices, strict=True):
            x0, y0, x1, y1 = proposals.boxes[index].int()
            values[y0:y1, x0:x1] = index + 1
        return logits


@pytest.fixture
def scripted():
    """Makes an inferencer that finds these boxes in any picture: {box: {name: score}}."""

    def make(scores):
        finder = OneShotInferencer(CONFIG)
        finder.model = ProposeAndMatch(*[Script(scores)] * 4)
        return finder

    return make
