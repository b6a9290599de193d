"""The feature cache with the real encoder."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from PIL import Image
from skimage import data

import ait_osd.web.api  # noqa: F401 (so that it does not import a patched Searcher)
from ait_osd import OneShotInferencer, label
from ait_osd.io.cache import FeatureCache
from ait_osd.io.images import tensors
from ait_osd.models.pretrained.base import Pretrained
from ait_osd.models.propose_match.default.training.features import TrainingFeatures
from tests.support import command

CUP, SPOON = (170, 15, 410, 305), (320, 60, 425, 330)


def search(finder, photo):
    """Everything that two boxes and a crop find, down to the lowest scores."""
    queries = [finder.encode(photo, CUP), finder.encode(photo, SPOON, "spoon"), finder.encode(data.chelsea())]
    found = finder.detect(photo, queries, threshold=0, multi_label=True)
    return found.boxes.tolist(), found.scores.tolist(), found.names


@pytest.fixture(scope="module")
def searched(finder, tmp_path_factory):
    """A photo, the folder of a cache that holds it, and what was found as that was filled."""
    folder = tmp_path_factory.mktemp("searched")
    Image.fromarray(data.coffee()).save(photo := folder / "cup.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finder, "cache", FeatureCache(folder))
        return photo, folder, search(finder, photo)


@pytest.fixture
def no_networks(monkeypatch):
    for method in ("load", "run"):
        monkeypatch.setattr(Pretrained, method, Mock(side_effect=AssertionError("A network was needed.")))


def test_a_hit_needs_no_network_and_equals_the_miss_even_with_another_matcher_config(searched, no_networks, tmp_path):
    photo, folder, expected = searched
    (config := tmp_path / "mine.py").write_text("_base_ = 'ait_osd::default.py'\nmodel = {'matcher': {'threshold': 1}}")
    assert search(OneShotInferencer(config, cache=folder), photo) == expected


def test_without_a_cache_the_results_are_the_same_and_a_photos_boxes_share_one_encoding(finder, searched, monkeypatch):
    photo, _, expected = searched
    monkeypatch.setattr(finder, "cache", None)
    finder.encode(data.chelsea()[:20, :20])
    monkeypatch.setattr(finder.model.proposer, "propose_all", Mock(wraps=finder.model.proposer.propose_all))
    assert search(finder, photo) == expected
    assert finder.model.proposer.propose_all.call_count == 2  # for both boxes, and for the search


def test_the_command_decodes_no_cached_photo_unless_it_draws(searched, no_networks, monkeypatch, tmp_path):
    photo, folder, _ = searched
    monkeypatch.setattr(tensors, "read_pil", Mock(wraps=tensors.read_pil))
    call = "detect", photo, "--query", f"{photo}@170,15,410,305", "--cache", folder
    assert command(*call, "--no-draw", "--out", tmp_path / "plain") == 0
    assert tensors.read_pil.call_count == 0
    assert command(*call, "--out", tmp_path / "drawn") == 0
    assert (tmp_path / "drawn/pictures/cup.png.jpg").exists()
    assert len({(tmp_path / name / "detections.json").read_text() for name in ("plain", "drawn")}) == 1


def test_the_command_imports_no_more_than_it_needs_and_the_rest_still_works(searched, tmp_path):
    photo, folder, _ = searched
    call = ["detect", str(photo), "--query", f"{photo}@170,15,410,305", "--cache", str(folder), "--out", str(tmp_path)]
    script = f"""if True:
        import sys, ait_osd.cli
        assert ait_osd.cli.main({call}) == 0
        slow = sys.modules.keys() & ["mmdet.models", "transformers", "torch._dynamo", "onnxruntime", "scipy.spatial"]
        assert not slow, slow
        from ait_osd.registry import MODELS
        assert all(map(MODELS.get, ["ResNet", "DinoBackbone", "DETRMaskHead"]))
        assert sys.modules["torchvision.ops.roi_align"].is_compile_supported("cpu")
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_known_photo_that_changes_before_it_is_decoded_is_skipped(finder, monkeypatch, tmp_path):
    Image.new("RGB", (40, 30), "red").save(photo := tmp_path / "a.png")
    finder.open_image(photo)
    query, detect = finder.encode(data.chelsea()[:20, :20]), finder.detect
    monkeypatch.setattr(finder, "detect", lambda *a, **k: Image.new("RGB", (9, 9)).save(photo) or detect(*a, **k))
    assert "changed during the run" in label(finder, photo, query, tmp_path / "out", draw=False).skipped["a.png"]


def test_detections_can_be_drawn_after_their_file_is_gone(searched, no_networks, tmp_path):
    photo, folder, _ = searched
    finder, copy = OneShotInferencer(cache=folder), Path(tmp_path, "copy.png")
    copy.write_bytes(photo.read_bytes())
    found = finder.detect(copy, finder.encode(photo, CUP))
    copy.unlink()
    assert found.plot().size == (600, 400)


def test_training_reads_what_a_search_wrote(searched, no_networks):
    photo, folder, _ = searched
    features = TrainingFeatures(folder)
    features.add_images([dict(img_path=photo, width=600, height=400)], OneShotInferencer().model)
    assert features.image(photo)["embeddings"].shape == (576, 965)


def test_the_fingerprint_follows_the_encoders_settings_and_precision(finder, monkeypatch):
    seen = [finder.model.encoder_fingerprint()]
    monkeypatch.setattr(finder.model.embedder, "cells", 256)
    seen.append(finder.model.encoder_fingerprint())
    monkeypatch.setattr(Pretrained, "dtype", torch.float64)
    assert len({*seen, finder.model.encoder_fingerprint()}) == 3


def test_the_proposers_sizes_are_its_networks(finder):
    owl = finder.model.proposer
    assert owl.input_size == owl.network.config.vision_config.image_size
    assert owl.num_patches == len(owl.network.box_bias)


@pytest.mark.parametrize(
    ("options", "cache", "memory"),
    [
        ([], True, 4e9),
        (["--cache", 2], True, 2e9),
        (["--cache", "./2", "--memory", 1], "./2", 1e9),
        (["--no-cache"], False, 4e9),
    ],
)
def test_serve_takes_a_folder_for_the_cache_or_a_number_for_its_memory(options, cache, memory, monkeypatch, tmp_path):
    monkeypatch.setattr("ait_osd.OneShotInferencer", inferencer := Mock())
    monkeypatch.setattr("ait_osd.web.searcher.Searcher", searcher := Mock(side_effect=KeyboardInterrupt))
    command("serve", "--port", 0, "--project", tmp_path / "project.sqlite", *options)
    assert (inferencer.call_args.args[2], searcher.call_args.args[2]) == (cache, memory)
