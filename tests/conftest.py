import gc
import os
import shutil

import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from mmdet.registry import VISUALIZERS
from mmengine import init_default_scope

import ait_osd.engine  # noqa: F401 (registers every part)
from tests.scenes import LAYOUTS, write_coco, write_voc
from tests.support import TOY, command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # mmengine collects garbage for each data set, which would walk all the imported libraries


def pytest_unconfigure():
    gc.unfreeze()


@pytest.fixture(autouse=True)
def _same_start():
    init_default_scope("mmdet")
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder whose data/ holds miniature VOC 2007, VOC 2012 and COCO, where the configs expect them."""
    root = tmp_path_factory.mktemp("project")
    voc = root / "data/VOCdevkit"
    write_voc(voc / "VOC2007", "trainval", LAYOUTS)
    write_voc(voc / "VOC2012", "trainval", LAYOUTS[:3], seed=10)
    write_voc(voc / "VOC2007", "test", LAYOUTS, seed=20)
    write_voc(voc / "VOC2007", "two_classes", LAYOUTS[:2] * 2, seed=30)
    for listing in ("osd_train", "osd_tune", "osd_val"):
        write_voc(voc / "VOC2007", listing, LAYOUTS, seed=40)
    write_coco(root / "data/coco", "train2017", LAYOUTS * 4)
    write_coco(root / "data/coco", "val2017", LAYOUTS, seed=20)
    return root


@pytest.fixture
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)
    return project


@pytest.fixture(scope="session")
def checkpoint(project, tmp_path_factory):
    """AIT, overfitted to four scenes that each hold a person and a cup. Only the first worker to ask trains it."""
    own = tmp_path_factory.getbasetemp()
    shared = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "toy"
    with FileLock(shared.with_suffix(".lock")), pytest.MonkeyPatch.context() as patch:
        if shared.exists():
            shutil.copytree(shared, project / "toy")
        else:
            patch.chdir(project)
            # A process-wide singleton, which would go on writing to the folder of an earlier test's run.
            VISUALIZERS.get("DetLocalVisualizer")._instance_dict.clear()
            assert command("train", TOY, "--work-dir", "toy") == 0
            shutil.copytree(project / "toy", shared)
    return project / "toy/iter_300.pth"
