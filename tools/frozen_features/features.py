"""The frozen backbone's features of every fixed proposal and every query, kept on the device."""

from collections import defaultdict
from typing import Any, NamedTuple

import torch
from mmengine import Config, init_default_scope
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.data import DataLoader, Dataset
from torchvision.ops import box_iou

from ait_osd.datasets import TestPairs
from ait_osd.datasets.pools import Example
from ait_osd.datasets.transforms import read_annotated_image
from ait_osd.models.ait.sampling import padded_boxes
from ait_osd.models.checkpoint import build_model
from ait_osd.models.utils import fit, fit_square, normalise, reduced_precision_is_fast
from ait_osd.registry import DATASETS
from ait_osd.structures.query import Patch

BACKGROUND = -1
_BACKGROUND_BOXES, _MAX_BACKGROUND_IOU = 3, 0.3


class Split(NamedTuple):
    """N proposals, of which M are objects and also serve as queries."""

    proposals: Tensor  # (N, 7, 7, C)
    labels: Tensor  # (N,), on the CPU
    queries: Tensor  # (M, h, w, C), in the order of the proposals that are objects
    searches: dict[tuple[str, str, int], Tensor]  # by protocol, group and label: (K, 2) as (query, proposal)


def encode_splits(config: Config, device: torch.device, workers: int) -> dict[str, Split]:
    init_default_scope("mmdet")
    model: Any = build_model(config.model)
    model.init_weights()
    model.to(device).eval()
    protocols = {"runs": 1, "absent_classes": "all", "wrong_query": True}
    datasets = {"train": config.train_dataloader.dataset}
    datasets |= {name: config[f"{name}_dataloader"].dataset | protocols for name in ("val", "test")}
    return {name: _encode(model, DATASETS.build(dataset), workers) for name, dataset in datasets.items()}


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=reduced_precision_is_fast(device))


def fixed_proposals(info: dict) -> tuple[Tensor, Tensor]:
    """An image's annotated boxes, then a few seeded ones that are on no object, and the labels of all."""
    objects = torch.tensor([instance["bbox"] for instance in info["instances"]]).view(-1, 4)
    size, corner = torch.rand(2, 50, 2, generator=torch.Generator().manual_seed(info["sample_idx"]))
    size = 0.1 + 0.6 * size
    boxes = torch.cat([corner * (1 - size), corner * (1 - size) + size], 1) * torch.tensor(
        [info["width"], info["height"]] * 2
    )
    boxes = boxes[(box_iou(boxes, objects) < _MAX_BACKGROUND_IOU).all(1)][:_BACKGROUND_BOXES]
    labels = [instance["bbox_label"] for instance in info["instances"]] + [BACKGROUND] * len(boxes)
    return torch.cat([objects, boxes]), torch.tensor(labels)


class _Images(Dataset):
    """Each image on a square canvas, its proposals and their labels, and its objects as queries."""

    def __init__(self, dataset: Any, side: int, query_size: int) -> None:
        self.dataset, self.side, self.query_size = dataset, side, query_size

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        info = self.dataset.get_data_info(index)
        image, (boxes, labels) = read_annotated_image(info), fixed_proposals(info)
        crops = [fit_square(Patch(image, each["bbox"]).crop(), self.query_size) for each in info["instances"]]
        small = fit(image, (self.side, self.side))
        canvas = pad(small, (0, self.side - small.shape[2], 0, self.side - small.shape[1]), value=115)
        return canvas, boxes * self.side / max(image.shape[1:]), labels, torch.stack(crops)


def _collate(items: list[tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
    images, boxes, labels, crops = zip(*items, strict=True)
    padded = padded_boxes(boxes)
    real = torch.arange(padded.shape[1]) < torch.tensor(list(map(len, boxes)))[:, None]
    return torch.stack(images), padded, real.flatten().nonzero()[:, 0], torch.cat(labels), torch.cat(crops)


@torch.no_grad()
def _encode(model: Any, dataset: Any, workers: int) -> Split:
    device, columns = model.data_preprocessor.device, []
    images = _Images(dataset, min(model.test_cfg.scale), model.query_size)
    for canvases, boxes, real, labels, crops in DataLoader(images, 32, num_workers=workers, collate_fn=_collate):
        with mixed_precision(device):
            target, query = (model.backbone(normalise(x, model.data_preprocessor))[-1] for x in (canvases, crops))
            pooled = model.roi_head.pool(target, boxes.to(device)).flatten(0, 1)
        columns.append((pooled.permute(0, 2, 3, 1)[real], labels, query.permute(0, 2, 3, 1)))
    proposals, labels, queries = (torch.cat(column).contiguous() for column in zip(*columns, strict=True))
    return Split(proposals, labels, queries, _searches(dataset) if isinstance(dataset, TestPairs) else {})


def _searches(dataset: TestPairs) -> dict[tuple[str, str, int], Tensor]:
    """Each pair's query against each proposal of its image, but for the difficult objects of the class asked for."""
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    examples = (Example(info["img_path"], tuple(each["bbox"])) for info in infos for each in info["instances"])
    query_of, first = {example: i for i, example in enumerate(examples)}, 0
    searches: dict[tuple[str, str, int], list[tuple[int, int]]] = defaultdict(list)
    for info in infos:
        count = len(fixed_proposals(info)[0])
        difficult = {i: each["bbox_label"] for i, each in enumerate(info["instances"]) if each["ignore_flag"]}
        for pair in dataset.pairs(info):
            group = "seen" if pair.label in dataset.labels("seen") else "unseen"
            searches[pair.protocol, group, pair.label] += [
                (query_of[pair.example], first + i) for i in range(count) if difficult.get(i) != pair.label
            ]
        first += count
    return {key: torch.tensor(rows) for key, rows in searches.items() if rows}
