"""`Blobs` with opinions: it proposes every coloured patch, and scores it by how near its colour is to the examples'."""

from pathlib import Path

import torch

from ait_osd.models import Query
from ait_osd.registry import MODELS
from tests.blobs import BLUE, RED, Blobs

CONFIG = str(Path(__file__).with_name("shades_config.py"))
RUST = (215, 45, 0)  # passes for red, at a score of 0.85


@MODELS.register_module(force=True)
class Shades(Blobs):
    usual_threshold = 0.5

    def match(self, target, queries):
        anything = [Query("", (torch.tensor(colour, dtype=torch.float),)) for colour in (RED, BLUE)]
        return [self._judged(target[0], super(Shades, self).match(target, anything), query) for query in queries]

    def _judged(self, pixels, parts, query):
        found = parts[0].cat(parts)
        colours = [pixels[:, mask].float().median(1).values for mask in found.small_masks]
        colours = torch.stack(colours) if colours else torch.zeros(0, 3)
        distances, nearest = torch.cdist(colours, torch.stack(query.positives + query.negatives)).min(1)
        found.scores = (1 - distances / 400).clamp(min=0) * (nearest < len(query.positives))
        found.accepted = found.scores >= self.usual_threshold
        return found[found.scores.argsort(descending=True, stable=True)]
