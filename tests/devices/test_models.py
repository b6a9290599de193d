"""Every model's training step, inference, masks and evaluation on a GPU."""

import pytest
import torch
from mmengine.runner import Runner
from PIL import Image
from skimage import data
from torchvision.ops import box_iou

from ait_osd import OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch, Query
from ait_osd.models.checkpoint import build_model
from ait_osd.registry import load_config
from tests.scenes import LAYOUTS, scene, thing, write_voc
from tests.support import ON_GPU, TOY, command, finish, results, shrink, start

TINY = ["ait_voc07_tiny", "coae_voc07_tiny", "ait_plus_voc07_tiny", "ait_plus_voc07_tiny_dino"]
PHOTO = Image.fromarray(data.coffee()).resize((300, 200))


def quick(name):
    config = load_config(f"ait_osd::{name}.py")
    shrink(config._cfg_dict)
    return config


@pytest.mark.parametrize("name", [*TINY, "detr_coco21_masks", "detr_coco21_joint", "siamese_coco21", "default"])
def test_a_training_step_is_finite_with_and_without_amp(name, cuda, in_project, tmp_path):
    config = quick(name)
    model = build_model(config.model)
    model.init_weights()
    model.to(cuda).train()
    if name == "default":
        source = write_voc(tmp_path, "all", [("cup",), ("cup",)])
        config.train_dataloader.dataset.update(source=source, cache=str(tmp_path / "cache"))
    loader = Runner.build_dataloader(config.train_dataloader, seed=0)
    if name == "default":
        loader.dataset.encode(model)
        model.matcher.vocabulary.fit_probe(loader.dataset.objects())
    batch = next(iter(loader))
    for amp in (False, True):
        with torch.autocast("cuda", enabled=amp):
            losses = model._run_forward(model.data_preprocessor(batch, True), mode="loss")
            total, _ = model.parse_losses(losses)
        assert (total.device, total.isfinite().item()) == (cuda, True)
        if ON_GPU:
            total.backward()
            gradients = [parameter.grad for parameter in model.parameters() if parameter.requires_grad]
            assert all(gradient is not None for gradient in gradients)
            assert amp or all(gradient.isfinite().all() for gradient in gradients)


@pytest.fixture(scope="module")
def detr_with_masks(tmp_path_factory):
    """The config of DETR + Siamese with a mask head that counts as trained."""
    folder = tmp_path_factory.mktemp("detr")
    config = load_config("ait_osd::detr_siamese.py")
    config.model.proposer.update(mask_head=dict(type="DETRMaskHead"), test_cfg=dict(scale=(300, 200), score_thr=0.3))
    model = build_model(config.model)
    model.init_pretrained()
    model.proposer.mask_head.trained.fill_(True)
    torch.save(dict(format_version=1, meta={}, state_dict=model.state_dict()), folder / "weights.pth")
    config.load_from = str(folder / "weights.pth")
    config.dump(folder / "config.py")
    return folder / "config.py"


@pytest.mark.parametrize("model", ["default", "detr"])
def test_boxes_and_masks_are_those_of_the_cpu(model, detr_with_masks, cuda, tmp_path):
    source, cup = detr_with_masks if model == "detr" else model, read_image(thing("cup"))
    on_cpu, on_gpu = OneShotInferencer(source, "cpu"), OneShotInferencer(source)
    assert on_gpu.device == cuda
    expected = on_cpu.detect(PHOTO, on_cpu.encode(cup), threshold=0.3)
    on_gpu.save_queries(on_gpu.encode(cup.to(cuda)), tmp_path / "cup.safetensors")
    queries = on_gpu.load_queries(tmp_path / "cup.safetensors")
    encoded = on_gpu.encode_image(read_image(PHOTO).to(cuda))
    found = on_gpu.detect(encoded, queries, threshold=0.3, masks=True)
    assert box_iou(torch.tensor(expected.boxes[:1]), torch.tensor(found.boxes)).max() > 0.8  # moved onto its mask
    assert found.scores[0] == pytest.approx(expected.scores[0], abs=0.1)
    assert found.masks.shape == (len(found), 200, 300)
    assert len(on_gpu.detect(encoded, queries, threshold=1, masks=True).masks) == 0

    given = [on_gpu.encode(PHOTO, (80, 5, 210, 155)), on_gpu.encode(cup[:, :99].to(cuda), negative=True)]
    assert on_gpu.detect(encoded, given, masks=True).boxes[0].tolist() == [80, 5, 210, 155]


def test_learning_and_corrections_give_what_they_give_on_the_cpu(cuda, tmp_path):
    write_voc(tmp_path, "all", LAYOUTS[:2])
    picture, boxes = scene(LAYOUTS[0], 30)
    results = []
    for finder in (OneShotInferencer(device="cpu"), OneShotInferencer()):
        queries = [*finder.learn(tmp_path), finder.encode(thing("cup"), name="bottle")]
        queries += [finder.encode(PHOTO, (80, 5, 210, 155), "person", negative=True)]
        queries += [finder.encode(thing(name), name="cat") for name in ("cat", "cat", "motorcycle")]
        found = finder.detect(picture, queries)
        results.append((sorted(found.names), finder.doubts(queries)))
        assert box_iou(torch.tensor(boxes), torch.tensor(found.boxes)).amax(1).min() > 0.5
    assert results[0] == results[1]


def test_ait_finds_the_same_as_on_the_cpu_and_searches_tiles(checkpoint, cuda):
    picture, boxes = scene(LAYOUTS[0], 30)
    crop = read_image(picture.crop(boxes[0]))
    on_cpu, on_gpu = OneShotInferencer(checkpoint, "cpu"), OneShotInferencer(checkpoint)
    query = on_gpu.encode(crop.to(cuda))
    found, expected = on_gpu.detect(picture, query), on_cpu.detect(picture, on_cpu.encode(crop))
    assert box_iou(torch.tensor(found.boxes), torch.tensor(expected.boxes))[0, 0] > 0.5  # scores near 1 tie in 16 bits
    assert found.scores[0] == pytest.approx(expected.scores[0], abs=0.05)
    assert len(on_gpu.detect(picture, query, threshold=0, tile=100)) > 1


@pytest.mark.parametrize("name", TINY[1:])
@torch.no_grad()
def test_the_other_two_stage_models_infer(name, cuda):
    model = build_model(quick(name).model)
    model.init_weights()
    model.to(cuda).eval()
    query = Query("", tuple(model.encode_query([Patch(read_image(thing("cup")))])))
    [found] = model.match(model.encode_target([read_image(PHOTO)])[0], [query])
    assert len(found)
    assert (found.scores.device, found.scores.isfinite().all().item()) == (cuda, True)


@pytest.mark.parametrize("min_score", [0, 2])
def test_masks_are_evaluated_also_if_a_pair_finds_nothing(
    min_score, detr_with_masks, cuda, in_project, tmp_path, capsys
):
    options = ["test_cfg.masks=True", f"test_cfg.min_score={min_score}", "test_dataloader.num_workers=0"]
    options += [f"test_dataloader.dataset.{option}" for option in ("indices=1", "runs=1", "absent_classes=0")]
    flags = "--amp", "--work-dir", tmp_path, "--out", tmp_path / "found.jsonl", "--show-dir", "shown"
    assert command("test", detr_with_masks, *flags, "--cfg-options", *options) == 0
    assert "seen_mask_mAP" in results(tmp_path)
    assert "Device: cuda:0" in next(tmp_path.glob("*/*.log")).read_text().splitlines()[0]


@pytest.mark.skipif(not ON_GPU, reason="The simulated GPU has no backward pass")
@pytest.mark.parametrize("extra", [0, 1])
def test_training_runs_with_a_process_for_each_gpu_and_with_more(extra, cuda, in_project, tmp_path):
    processes = torch.cuda.device_count() + extra
    flags = "--amp", "--work-dir", tmp_path, "--cfg-options", "train_cfg.max_iters=3"
    assert "Device: cuda:0" in finish(start("dist_train.sh", TOY, processes, *flags))
    finish(start("dist_test.sh", TOY, tmp_path / "iter_3.pth", processes, "--work-dir", tmp_path))
    assert "seen_mAP" in results(tmp_path)
