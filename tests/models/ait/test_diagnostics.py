import pytest
import torch
from PIL import Image, ImageStat
from torch.testing import assert_close

from ait_osd import OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models.ait.diagnostics import coverage, proposal_figure, trace_pair
from tests.scenes import LAYOUTS, scene, thing
from tests.support import command


def test_coverage_counts_the_boxes_over_each_pixel():
    boxes, expected = [[0, 0, 3, 2], [1, 1, 5, 4], [2, 0, 3, 4]], torch.zeros(4, 5)
    for x0, y0, x1, y1 in boxes:
        expected[y0:y1, x0:x1] += 1 / 3
    assert_close(coverage(torch.tensor(boxes).float(), 4, 5), expected)


def test_the_figures_show_what_the_detector_computes(checkpoint):
    finder, image, cup = OneShotInferencer(checkpoint), read_image(scene(LAYOUTS[0], 30)[0]), read_image(thing("cup"))
    inside = trace_pair(finder.model, image, cup)
    found = finder.detect(image, finder.encode(cup), threshold=0, tile=0)
    assert float(inside.scores[0]) == pytest.approx(found.scores[0], abs=0.01)
    assert inside.translated.shape == (len(inside.proposals), *inside.query.shape)


def test_the_proposal_figure_is_hottest_on_an_object(checkpoint):
    picture, boxes = scene(LAYOUTS[0], 30)
    trace = trace_pair(OneShotInferencer(checkpoint).model, read_image(picture), read_image(thing("cup")))
    heat = proposal_figure([trace]).axes[1].images[-1].get_array()
    y, x = divmod(heat.argmax(), heat.shape[1])
    assert any(x0 <= x < x1 and y0 <= y < y1 for x0, y0, x1, y1 in boxes)


def test_the_command_draws_both_figures_and_overwrites_nothing(checkpoint, tmp_path, capsys):
    scene(LAYOUTS[0], 30)[0].save(image := tmp_path / "scene.png")
    flags = "--query", f"{image}@10,10,60,60", "--query", image, "--out"
    assert command("diagnose", checkpoint, image, *flags, tmp_path / "out") == 0
    assert [ImageStat.Stat(Image.open(path).convert("L")).stddev[0] > 20 for path in tmp_path.glob("out/*")] == [
        True
    ] * 2
    assert command("diagnose", checkpoint, image, *flags, tmp_path / "out") == 2
    assert command("diagnose", "default", image, *flags, tmp_path / "other") == 2
    assert "AIT and CoAE" in capsys.readouterr().err
