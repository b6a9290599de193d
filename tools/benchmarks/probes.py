"""Each function times one interface, and returns the seconds for one unit of its work."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from time import perf_counter
from typing import Any

import httpx
import numpy as np
import torch
import transformers
from mmengine import init_default_scope
from mmengine.hooks import Hook
from mmengine.structures import InstanceData
from PIL import Image

from ait_osd import OneShotInferencer, label
from ait_osd.datasets import TestPairs, TrainPairs
from ait_osd.datasets.test_pairs import TestImage
from ait_osd.engine import OneShotRunner
from ait_osd.evaluation import OneShotMetric
from ait_osd.io.cache import FeatureCache
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch, Query
from ait_osd.models.checkpoint import load_model
from ait_osd.models.utils.hub import model_file
from ait_osd.registry import load_config

GPU = torch.cuda.is_available()
_DEVICE = "cuda" if GPU else "cpu"
_WARM_UP, _REPEATS = (10, 50) if GPU else (1, 3)
_LEAST_SECONDS = 8
_DISTINCT_EXAMPLES = 8  # further names repeat them, which costs a search no less


def python_call(
    model: str, image: str = "small.jpg", names: int = 1, masks: bool = False, cached: bool = False
) -> float:
    finder = OneShotInferencer(model, cache=False)
    if cached:
        finder.cache = FeatureCache(mkdtemp(dir="."))
    examples = [finder.encode(read_image("query.jpg")[:, i:]) for i in range(min(names, _DISTINCT_EXAMPLES))]
    queries = [replace(query, name=str(i)) for i, query in zip(range(names), cycle(examples))]
    images = cycle([image, "twin.jpg"] if masks else [image])  # SAM keeps the latest image's features
    return _median_time(lambda: finder.detect(next(images), queries, masks=masks))


def without_int8() -> float:
    os.environ["AIT_OSD_INT8"] = "0"
    return python_call("default")


def new_example(boxed: bool) -> float:
    """A crop, or a box in a photo that has been encoded, as on the page."""
    finder, steps = OneShotInferencer(cache=False), count()
    if boxed:
        return _median_time(lambda: finder.encode("small.jpg", (220 + next(steps) % 20, 20, 560, 460)))
    return _median_time(lambda: finder.encode("query.jpg"))


def folder_search() -> float:
    """Seconds for each JPEG of a folder, from its decoding to the JSON file, once the model has warmed up."""
    finder, folder = OneShotInferencer(cache=False), Path("data/coco/val2017")
    query, times = finder.encode("query.jpg"), []
    for _ in range(2):
        times.append(_now())
        label(finder, folder, query, draw=False)
    return (_now() - times[-1]) / len(list(folder.iterdir()))


def reranking(photo: str, images: int, draw: bool = True) -> float:
    """From a change to the last answer of `ait-osd serve`, with two names and so many `images` that it has encoded."""
    folder = Path(mkdtemp(dir="."))
    for index in range(images):
        shutil.copy(photo, folder / f"{index}.jpg")
    call = [str(Path(sys.executable).with_name("ait-osd")), "serve", str(folder), "--port", "0"]
    call += "--project", f"{folder}.sqlite"
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1] if server.stdout else ""
            client = httpx.Client(base_url=address, timeout=None, trust_env=False)
            image, steps = client.get("/api/images").json()["images"][0]["id"], iter(range(100))

            def change() -> None:
                step = next(steps, 0)
                boxes = {"a": [220, 20, 560, 460], "b": [100 + step * draw, 100, 300, 400]}
                examples = [{"name": name, "image": image, "box": box} for name, box in boxes.items()]
                client.post(
                    "/api/search", json={"examples": examples, "threshold": 0.5 + step / 1000}
                ).raise_for_status()

            return _median_time(change)
        finally:
            server.terminate()


@torch.no_grad()
def transformers_call() -> float:
    """OWL-ViT's image-guided detection, as transformers documents it."""
    folder = model_file("google/owlvit-base-patch32", "model.safetensors").parent
    model: Any = transformers.OwlViTForObjectDetection.from_pretrained(folder)
    processor = transformers.OwlViTImageProcessor()
    model.to(_DEVICE)

    def call() -> None:
        image, query = Image.open("small.jpg"), Image.open("query.jpg")
        pixels = [processor(images=each, return_tensors="pt").pixel_values.to(_DEVICE) for each in (image, query)]
        found = model.image_guided_detection(*pixels)
        processor.post_process_image_guided_detection(found, target_sizes=torch.tensor([image.size[::-1]]))

    return _median_time(call)


def eager_pair(checkpoint: str) -> float:
    """The model as it trains: fp32, with its BatchNorm layers, and all proposals at once."""
    model: Any = load_model(checkpoint).requires_grad_(False).to(_DEVICE)  # with gradients on, nothing runs in pieces
    model.reduced_precision = False
    query = Query("", tuple(model.encode_query([Patch(read_image("query.jpg"))])))
    return _median_time(lambda: model.match(model.encode_target([read_image("small.jpg")])[0], [query]))


def training(name: str) -> float:
    """Seconds for each item of a batch, with data loading and `--amp`."""
    config, clock = _config(name), _Clock()
    config.train_cfg = {"type": "IterBasedTrainLoop", "max_iters": _WARM_UP + _REPEATS}
    config.param_scheduler = config.default_hooks.checkpoint = None
    config.optim_wrapper.type, config.log_processor.by_epoch = "MixedPrecisionOptimWrapper", False
    config.train_dataloader.sampler = {"type": "InfiniteSampler"}
    if GPU:
        config.train_dataloader.update(batch_size=max(config.train_dataloader.batch_size, 8), num_workers=8)
    runner = OneShotRunner.from_cfg(config)
    runner.register_hook(clock)
    runner.train()
    return float(np.median(np.diff(clock.times)[_WARM_UP - 1 :])) / config.train_dataloader.batch_size


def evaluation(name: str, checkpoint: str | None = None) -> float:
    """Seconds for each image of tools/test.py, its one to three classes asked once each."""
    config, clock = _config(name), _Clock()
    config.load_from = checkpoint
    config.test_dataloader.dataset.update(runs=1, absent_classes=0, wrong_query=False, indices=_WARM_UP + _REPEATS)
    config.test_dataloader.dataset.query_pool = {"per_class": 2}
    runner = OneShotRunner.from_cfg(config)
    runner.register_hook(clock)
    runner.test()
    return float(np.median(np.diff(clock.times)[_WARM_UP - 1 :]))


def training_pairs(images: int) -> float:
    """Read the annotations, check every image's header, and pool the queries."""
    init_default_scope("mmdet")
    start = perf_counter()
    TrainPairs(source=_source(images))
    return perf_counter() - start


def published_pairs(images: int) -> float:
    """The same for testing, and list all pairs of the published protocol."""
    init_default_scope("mmdet")
    start = perf_counter()
    dataset = TestPairs(source=_source(images), seed_by="id")
    for index in range(len(dataset)):
        list(dataset.pairs(dataset.get_data_info(index)))
    return perf_counter() - start


def scoring(images: int) -> float:
    """Five runs of the published protocol, with 100 detections around the objects for each pair."""
    init_default_scope("mmdet")
    dataset, metric = TestPairs(source=_source(images), query_pool={"per_class": 10}), OneShotMetric("coco")
    metric.dataset_meta, seconds = dataset.metainfo, 0.0
    for info in map(dataset.get_data_info, range(len(dataset))):
        objects, scores = torch.tensor([item["bbox"] for item in info["instances"]]), torch.rand(100)
        boxes = objects[torch.randint(len(objects), (100,))] + 30 * torch.randn(100, 1)
        pairs, found = list(dataset.pairs(info)), InstanceData(bboxes=boxes, scores=scores, accepted=scores > 0.5)
        start = perf_counter()
        metric.process(None, [{"image": TestImage(torch.empty(0), info, pairs), "found": [found] * len(pairs)}])
        seconds += perf_counter() - start
    start = perf_counter()
    metric.evaluate(len(dataset))
    return seconds + perf_counter() - start


class _Clock(Hook):
    def __init__(self) -> None:
        self.times: list[float] = []

    def _after_iter(self, *args: Any, **kwargs: Any) -> None:
        self.times.append(_now())


def _config(name: str) -> Any:
    """A shipped config, whose pairs come from data/coco."""
    config = load_config(f"ait_osd::{name}.py")
    config.update(
        work_dir=f"work_dirs/{name}", log_level="ERROR", val_cfg=None, val_dataloader=None, val_evaluator=None
    )
    for phase in ("train_dataloader", "test_dataloader"):
        if config[phase] and "source" in config[phase].dataset:
            config[phase].dataset.update(source=load_config("ait_osd::ait_coco.py")[phase].dataset.source, split=None)
    return config


def _source(images: int) -> dict:
    return {"type": "NamedCocoDataset", "ann_file": f"{images}.json", "data_prefix": {"img": str(images)}}


def _median_time(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _WARM_UP + _REPEATS or sum(times[_WARM_UP:]) < _LEAST_SECONDS:
        start = _now()
        call()
        times.append(_now() - start)
    return median(times[_WARM_UP:])


def _now() -> float:
    if GPU:
        torch.cuda.synchronize()
    return perf_counter()
