from pathlib import Path

import pytest
import yaml

from ait_osd.io.labels.writers.split import Split
from tests.labelling.folders import fill, searches
from tests.labelling.videos import write_clip


def subsets():
    """The stems that Ultralytics would train and validate on."""
    config = yaml.safe_load(Path("out/yolo/data.yaml").read_text())
    lists = [Path("out/yolo", config[subset]).read_text().splitlines() for subset in ("train", "val")]
    assert all(line.startswith("./") and Path("out/yolo", line).is_file() for lines in lists for line in lines)
    return [{Path(line).stem for line in lines} for lines in lists]


def test_yolo_and_voc_have_one_split_with_each_video_on_one_side(detect):
    fill(6)
    for name in "abc":
        write_clip(f"photos/{name}.mp4", 4)
    assert detect("--format", "yolo", "--format", "voc", "--val-share", 0.5) == 0
    train, val = subsets()
    assert 0 < len(val) < len(train | val) == len(train) + len(val) == 18
    assert all(sum(stem.startswith(name) for stem in val) in (0, 4) for name in "abc")
    for name, stems in (("train", train), ("val", val), ("all", train | val)):
        assert {*Path(f"out/voc/ImageSets/Main/{name}.txt").read_text().split()} == stems
    searches()
    assert (detect("--val-share", 0), searches(), subsets()) == (0, 0, [train | val] * 2)
    assert detect("--val-share", 1) == 2


def test_no_image_changes_sides_as_a_folder_grows(detect, capsys):
    fill(1)
    assert detect("--format", "yolo") == 0
    assert "validates on its training images" in capsys.readouterr().out
    earlier = {"0000"}, set()
    for index in range(1, 12):
        fill(1, start=index)
        assert detect("--val-share", 0.2) == 0
        train, val = subsets()
        assert val
        assert not train & val
        assert (earlier[0] - train, earlier[1] - val) == (set(), set())
        earlier = train, val


@pytest.mark.parametrize("share", [0.01, 0.2, 0.99])
def test_the_share_is_met_and_two_sources_are_always_parted(share):
    names = [f"IMG_{index}.jpg" for index in range(4000)]
    assert list(Split(share).assign(names).values()).count("val") / 4000 == pytest.approx(share, abs=0.02)
    assert all({*Split(share).assign([name, "other"]).values()} == {"train", "val"} for name in names[:20])
