"""Hooks that stop a diverged run, and draw what an evaluation found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dist import all_reduce
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ait_osd.datasets import TestPairs
from ait_osd.errors import InputError
from ait_osd.io.images.tensors import to_pil
from ait_osd.models.utils import fit_square
from ait_osd.registry import HOOKS
from ait_osd.structures.drawing import draw
from ait_osd.structures.masks import CroppedMask


@HOOKS.register_module()
class FiniteLossHook(Hook):
    """Stops every process when any one's loss is NaN or infinite, before a checkpoint can record the damage."""

    priority = "HIGHEST"

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: dict) -> None:
        total = outputs["loss"].detach().clone()
        all_reduce(total)
        if not total.isfinite():
            terms = ", ".join(f"{name} {value.item():.3g}" for name, value in outputs.items())
            raise InputError(
                f"The loss is not finite at iteration {runner.iter + 1} ({terms}). Earlier checkpoints are intact. "
                "Lower the learning rate, lengthen the warm-up or train without --amp."
            )


@HOOKS.register_module()
class DrawPairsHook(Hook):
    """Draws the first run's accepted detections, with the query in the corner, as `PROTOCOL/INDEX_IMAGE_CLASS.jpg`.

    The arguments are those of MMDetection's visualisation hook, which `--show-dir` sets.
    """

    def __init__(self, draw: bool = False, test_out_dir: str = "pictures") -> None:
        self.draw, self.test_out_dir = draw, test_out_dir

    def after_test_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Sequence[dict]) -> None:
        if not self.draw:
            return
        if not isinstance(dataset := runner.test_dataloader.dataset, TestPairs):
            raise InputError(f"--show-dir has nothing to draw for a {type(dataset).__name__} data set.")
        classes = dataset.classes
        for output in outputs:
            image = output["image"]
            for pair, found in zip(image.pairs, output["found"], strict=True):
                if pair.run == 0:
                    found = found[found.accepted].numpy()
                    masks = list(map(CroppedMask.of, found.masks)) if "masks" in found else None
                    names = [classes[pair.label]] * len(found)
                    picture = draw(to_pil(image.pixels), found.bboxes, found.scores, names, masks)
                    picture.paste(to_pil(fit_square(pair.example.load().crop(), max(min(picture.size) // 4, 1))))
                    name = "".join(char if char.isalnum() else "-" for char in classes[pair.label])
                    stem = f"{image.info['sample_idx']}_{Path(image.info['img_path']).stem}_{name}"
                    folder = Path(runner.work_dir, runner.timestamp, self.test_out_dir, pair.protocol)
                    folder.mkdir(parents=True, exist_ok=True)
                    picture.save(folder / f"{stem}.jpg")
