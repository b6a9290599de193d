"""Every config of the two papers that trains takes a step and evaluates: at full width, on small images."""

import math

import pytest
import yaml

from ait_osd.engine import OneShotRunner
from ait_osd.registry import load_config
from tests.support import ROOT, shrink

CONFIGS = sorted(
    path.relative_to(ROOT / "configs").as_posix()
    for path in (ROOT / "configs").rglob("*.py")
    if "_base_" not in path.parts
    and not path.relative_to(ROOT / "configs").parts[0].startswith(("detr_siamese", "default"))
)


@pytest.mark.parametrize("name", CONFIGS)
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


@pytest.mark.parametrize(
    ("name", "neck", "relation", "sca"),
    [
        ("coae_voc", "NonLocalCoAttention", ("CoExcitation", None), False),
        ("ablation/row2_no_sca", "NonLocalCoAttention", ("AdaptiveImageTransformer", None), False),
        ("ablation/row3_non_local", "NonLocalCoAttention", ("AdaptiveImageTransformer", None), True),
        ("ablation/row4_masked_decoder", "NonLocalCoAttention", ("AdaptiveImageTransformer", True), True),
        ("ablation/row5_full", "MultiHeadCoAttention", ("AdaptiveImageTransformer", None), True),
    ],
)
def test_the_ablation_rows_are_the_papers(name, neck, relation, sca):
    model = load_config(f"ait_osd::{name}.py").model
    head = model.roi_head
    assert model.neck.type == neck
    assert (head.relation.type, head.relation.get("causal")) == relation
    assert bool(head.channel_attention) == sca


def test_the_metafile_has_the_manuals_figures():
    table = (ROOT / "docs/ait.md").read_text()
    models = yaml.safe_load((ROOT / "configs/metafile.yml").read_text())["Models"]
    assert models
    for model in models:
        config, seed = ROOT / model["Config"], model["Name"].rpartition("seed")[2]
        figures = "{} | {} | {} / {} | {}".format(*model["Results"][0]["Metrics"].values())
        assert config.is_file()
        assert f"`{config.name}`, {seed} | 4,000 | 1 core | {figures} |" in table


@pytest.mark.parametrize("name", CONFIGS)
def test_no_config_picks_a_checkpoint_on_its_test_images(name):
    config = load_config(f"ait_osd::{name}")
    if config.default_hooks.checkpoint.get("save_best"):
        val, test = (config[loader].dataset for loader in ("val_dataloader", "test_dataloader"))
        assert val.get("source", val).ann_file != test.get("source", test).ann_file


def test_the_coco_figure_needs_only_official_annotations_and_a_committed_list():
    source = load_config("ait_osd::default/coco.py").test_dataloader.dataset.source
    assert source.ann_file == "annotations/instances_val2017.json"
    assert len({*(ROOT / source.image_ids).read_text().split()}) == 2706
