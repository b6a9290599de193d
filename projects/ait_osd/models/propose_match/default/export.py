"""The default model as three ONNX graphs, traced from the code that a search runs. See docs/export.md."""

from collections.abc import Iterator
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.models.utils import stretch_boxes
from ait_osd.models.utils.onnx import Session, to_onnx
from .decision import window_threshold
from .embedder import OwlDinoEmbedder
from .examples import example_from_nearest
from .matcher import LearnedMatcher
from .scoring import suppressed
from .second_look import crop_side


def export(model: Any, size: tuple[int, int], in_int8: bool = False) -> Iterator[tuple[str, bytes]]:
    """The name and content of each graph, for images of this (width, height). It uses up `model`."""
    if not (model.cacheable and type(model.matcher) is LearnedMatcher and model.embedder.crops):
        raise InputError("Only the default model can be exported, as shipped or fine-tuned.")
    embedder = model.embedder
    embedder.owl, embedder.dino = embedder.owl.for_export(in_int8), embedder.dino.for_export(in_int8)
    values = {"image": torch.zeros(*size[::-1], 3, dtype=torch.uint8), "box": torch.tensor([0.0, 0.0, *size])}
    for name, function, outputs in (
        ("encoder", partial(_encode, embedder), ["boxes", "objectness", "embeddings", "crop_rows", "crop_tokens"]),
        ("example", partial(_describe, embedder), ["query", "iou"]),
        ("matcher", partial(_match, model.matcher, size), ["scores", "accepted"]),
    ):
        inputs = {key: values[key] for key in signature(function).parameters}
        yield name, (graph := to_onnx(function, inputs, outputs, fixed_sizes=True))
        values.update(zip(outputs, Session(graph)(*inputs.values()), strict=True))


def _encode(embedder: OwlDinoEmbedder, image: Tensor) -> tuple[Tensor, ...]:
    [(proposals, embeddings)] = embedder.encode_images([image.permute(2, 0, 1)])
    assert proposals.crops
    return proposals.boxes, proposals.objectness, embeddings, *proposals.crops


def _describe(
    embedder: OwlDinoEmbedder, image: Tensor, box: Tensor, boxes: Tensor, objectness: Tensor, embeddings: Tensor
) -> tuple[Tensor, Tensor]:
    first_look, iou = example_from_nearest(box, boxes, objectness, embeddings)
    [crop] = stretch_boxes(image.permute(2, 0, 1), box[None], crop_side(embedder.dino))
    return torch.cat([first_look, embedder.embed_crops([crop])[0]]), iou


def _match(
    matcher: LearnedMatcher,
    size: tuple[int, int],
    boxes: Tensor,
    embeddings: Tensor,
    crop_rows: Tensor,
    crop_tokens: Tensor,
    query: Tensor,
) -> tuple[Tensor, Tensor]:
    boxes = boxes / boxes.new_tensor(size * 2)
    inputs = boxes, embeddings, crop_rows, crop_tokens, *matcher.unpack(query[None])
    output = matcher.from_tensors(*inputs, counts=[1], max_length=len(boxes))
    scores = suppressed(boxes, output.spread(output.logits.sigmoid())[0], matcher.same_object_iou)
    return scores, scores >= window_threshold(scores, matcher.threshold)
