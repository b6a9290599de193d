"""Trains one relation, with the paper's two-layer MLP on its pooled output, and scores it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from mmengine import ConfigDict
from torch import Tensor

from ait_osd.evaluation.average_precision import RULES, Outcome
from ait_osd.registry import MODELS
from frozen_features.features import BACKGROUND, Split, mixed_precision

RELATIONS: dict[str, Callable[[dict], dict]] = {
    "none": lambda ait: {"relation": None, "channel_attention": None},
    "co-excitation": lambda ait: {
        "relation": {"type": "CoExcitation", "channels": ait["channels"]},
        "channel_attention": None,
    },
    "AIT": lambda ait: {},
    "AIT without SCA": lambda ait: {"channel_attention": None},
    "AIT-MSPA": lambda ait: {"relation": dict(ait, causal=True)},
}
"""From the config of the transformer to what each row changes in the RoI head."""

# A step's queries, and the proposals for each: of its class, of any class, and on no object.
_QUERIES, _MATCHES, _OBJECTS, _BACKGROUND = 16, 4, 6, 2
_HIDDEN_WIDTH = 512
_PAIRS_PER_BATCH = 1024


def train(model: ConfigDict, relation: str, split: Split, rate: float, steps: int, seed: int) -> Any:
    torch.manual_seed(seed)
    device, config = split.proposals.device, model.roi_head
    queries, proposals, matches = (each.to(device) for each in draw_batches(split.labels, steps))
    classifier = {"embed_dims": split.proposals.shape[-1], "hidden_width": _HIDDEN_WIDTH, "hidden_relu": True}
    changes = RELATIONS[relation](config.relation) | classifier
    head = MODELS.build(dict(config, **changes, shared_head=None, train_cfg=model.train_cfg.rcnn)).to(device)
    optimizer = torch.optim.AdamW(head.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.15, cycle_momentum=False)
    for step in range(steps):
        logits, labels = _logits(head, split, queries[step], proposals[step]), matches[step]
        loss = head.loss_cls(logits.flatten(0, 1), labels.flatten()) + head.loss_rank(
            logits.softmax(-1)[..., 1], labels
        )
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1)
        optimizer.step()
        schedule.step()
    return head.eval()


def draw_batches(labels: Tensor, steps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Queries (steps, B), their proposals (steps, B, R), and which of those match. All classes are equally likely."""
    [objects], [background] = (
        (labels != BACKGROUND).nonzero(as_tuple=True),
        (labels == BACKGROUND).nonzero(as_tuple=True),
    )
    _, counts = labels[objects].unique(return_counts=True)
    by_class, starts = labels[objects].argsort(), counts.cumsum(0) - counts
    classes = torch.randint(len(counts), (steps, _QUERIES, 1 + _MATCHES + _OBJECTS))
    classes[..., : 1 + _MATCHES] = classes[..., :1].clone()
    drawn = by_class[starts[classes] + (torch.rand(classes.shape) * counts[classes]).long()]
    empty = background[torch.randint(len(background), (steps, _QUERIES, _BACKGROUND))]
    queries, proposals = drawn[..., 0], torch.cat([objects[drawn[..., 1:]], empty], -1)
    return queries, proposals, (labels[proposals] == labels[objects[queries]][..., None]).long()


@torch.no_grad()
def evaluate(head: Any, split: Split) -> dict[str, float]:
    """VOC's mAP for each protocol and group. An object has one proposal, so a hit is a proposal of the right class."""
    pairs, places = torch.cat(list(split.searches.values())).unique(dim=0, return_inverse=True)
    batches = pairs.to(split.proposals.device).split(_PAIRS_PER_BATCH)
    logits = torch.cat([_logits(head, split, batch[:, 0], batch[:, 1:]) for batch in batches]).cpu()
    scores = logits.diff().flatten()[places].split(list(map(len, split.searches.values())))
    figures = defaultdict(list)
    for ((protocol, group, label), rows), found in zip(split.searches.items(), scores, strict=True):
        hits = (split.labels[rows[:, 1]] == label).numpy()
        outcome = Outcome(found.numpy(), hits, hits, int(hits.sum()), True)
        figures[f"{protocol}, {group}"].append(100 * RULES["voc"].average_precision([outcome]))
    return {column: float(np.nanmean(values)) for column, values in sorted(figures.items())}


def _logits(head: Any, split: Split, queries: Tensor, proposals: Tensor) -> Tensor:
    """(B, R, 2). The relation gets a pair's R proposals as one tall map, which "pooling" only has to cut apart."""

    def cut(features: Tensor) -> Tensor:
        return features.unflatten(2, (proposals.shape[1], -1)).transpose(1, 2)

    target, query = split.proposals[proposals].flatten(1, 2), split.queries[queries]
    with mixed_precision(target.device):
        return head.classify(*head.relate(target.permute(0, 3, 1, 2), query.permute(0, 3, 1, 2), cut))[0]
