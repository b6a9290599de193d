"""Every config of the two papers that trains takes a step and evaluates: at full width, on small images."""

import math
import re

import pytest
import torch
import yaml
from mmengine.infer import BaseInferencer

from ait_osd.engine import OneShotRunner
from ait_osd.models.checkpoint import build_model
from ait_osd.registry import load_config
from tests.support import ROOT, shrink

CONFIGS = sorted(
    path.relative_to(ROOT / "configs").as_posix()
    for path in (ROOT / "configs").rglob("*.py")
    if "_base_" not in path.parts
    and not path.relative_to(ROOT / "configs").parts[0].startswith(("detr_siamese", "default"))
)


@pytest.mark.parametrize("name", [name for name in CONFIGS if not re.search("split[234]", name)])
def test_a_config_trains_and_evaluates(name, in_project, tmp_path):
    config = load_config(f"ait_osd::{name}")
    shrink(config._cfg_dict)
    config.merge_from_dict(dict(work_dir=str(tmp_path), log_level="ERROR", val_cfg=None))
    config.val_dataloader = config.val_evaluator = config.default_hooks.checkpoint = None
    config.train_dataloader.dataset.indices = 1
    if "rpn" in config.model.get("test_cfg", {}):
        config.model.test_cfg.rpn.max_per_img = 4
    if config.model.type != "SiameseEmbedder":
        config.test_dataloader.dataset.indices = 1

    runner = OneShotRunner.from_cfg(config)
    gradients = set()
    trainable = {key: parameter for key, parameter in runner.model.named_parameters() if parameter.requires_grad}
    for key, parameter in trainable.items():
        parameter.register_hook(lambda _, key=key: gradients.add(key))
    runner.train()
    assert gradients == trainable.keys()  # an unused parameter would stop a distributed run
    metrics = runner.test()
    assert metrics
    assert all(map(math.isfinite, metrics.values()))


@pytest.mark.parametrize("name", CONFIGS)
def test_no_config_picks_a_checkpoint_on_its_test_images(name):
    config = load_config(f"ait_osd::{name}")
    if config.default_hooks.checkpoint.get("save_best"):
        val, test = (config[loader].dataset for loader in ("val_dataloader", "test_dataloader"))
        assert val.get("source", val).ann_file != test.get("source", test).ann_file


@pytest.mark.parametrize("name", [name for name in CONFIGS if re.search("split[234]", name)])
def test_a_coco_split_differs_from_the_first_in_its_classes_alone(name):
    config, first = (load_config(f"ait_osd::{each}") for each in (name, re.sub("split.", "split1", name)))
    for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
        assert config[loader].dataset.pop("split") != first[loader].dataset.pop("split")
    public = [{key: value for key, value in each.items() if not key.startswith("_")} for each in (config, first)]
    assert public[0] == public[1]


def test_the_coco_figure_needs_only_official_annotations_and_a_committed_list():
    source = load_config("ait_osd::default/coco.py").test_dataloader.dataset.source
    assert source.ann_file == "annotations/instances_val2017.json"
    assert len({*(ROOT / source.image_ids).read_text().split()}) == 2706


@pytest.mark.parametrize(
    ("first", "second", "parts"),
    [
        ("row1_co_excitation", "row2_no_sca", {"relation"}),
        ("row2_no_sca", "row3_non_local", {"proposal_attention", "query_attention"}),
        ("row3_non_local", "row4_masked_decoder", {"relation"}),
        ("row3_non_local", "row5_full", {"neck"}),
    ],
)
@torch.no_grad()
def test_two_rows_of_the_ablation_differ_in_the_one_part_that_they_compare(first, second, parts):
    def outputs(name):
        model = build_model(load_config(f"ait_osd::ablation/{name}.py").model).eval()
        head, (target, query) = model.roi_head, torch.linspace(-1, 1, 2 * 1024 * 49).sin().view(2, 1, 1024, 7, 7)
        for part in (model.neck, *head.children()):
            torch.manual_seed(0)
            for parameter in part.parameters():
                parameter.normal_(std=0.05)
        return {
            "neck": model.neck(target, query)[0],
            "relation": head.translate(target, query, torch.tensor([[[0.0, 0, 99, 99]]]))[0],
            **{part: getattr(head, part)(target) for part in ("proposal_attention", "query_attention", "shared_head")},
        }

    one, other = outputs(first), outputs(second)
    assert {part for part in one if not torch.equal(one[part], other[part])} == parts


def test_mmengine_finds_each_model_of_the_metafile(tmp_path):
    (tmp_path / "model-index.yml").write_text(yaml.safe_dump({"Import": [str(ROOT / "configs/metafile.yml")]}))
    models = list(BaseInferencer._get_models_from_metafile(tmp_path))
    assert len({model["Name"] for model in models}) == len(models) > 0
    assert all(load_config(ROOT / model["Config"]).model for model in models)
