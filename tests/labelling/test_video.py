import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from ait_osd import InputError, read_video
from ait_osd.datasets import SplitDataset
from ait_osd.video import Frame, write_video
from tests.blobs import assert_same_boxes, painted
from tests.labelling.videos import disc, write_clip


@pytest.mark.parametrize("name", ["clip.MOV", "clip.mkv", "clip.avi"])
def test_a_video_gives_labels_for_its_frames_and_an_annotated_copy(detect, name):
    write_clip(f"photos/{name}", 9)
    assert detect("--every", 4, "--format", "yolo", "--save-frames") == 0
    coco = json.loads(Path("out/detections.json").read_text())
    frames = [(image["video"], image["frame"], image["time"]) for image in coco["images"]]
    assert frames == [(name, 0, 0), (name, 4, 0.4), (name, 8, 0.8)]
    boxes = np.array([annotation["bbox"] for annotation in coco["annotations"]])
    assert_same_boxes(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), list(map(disc, (0, 4, 8))), tolerance=3)

    assert sorted(path.stem for path in Path("out/yolo/images").iterdir())[1] == "clip_frame000004"
    assert (
        len(SplitDataset(dict(type="NamedCocoDataset", ann_file="out/detections.json", data_prefix=dict(img="photos"))))
        == 3
    )
    drawn, plain = list(read_video(f"out/pictures/{name}.mp4")), list(read_video(f"photos/{name}", every=4))
    assert [frame.time for frame in drawn] == [0, 0.4, 0.8]
    change = np.abs(drawn[2].pixels.astype(int) - plain[2].pixels).max(2)
    assert change[58:60, 32:40].mean() > 40 > change[70:].mean() * 4  # the box's corner, and the rest


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_phone_video_is_turned_as_a_player_does(tmp_path, rotation):
    write_clip(path := tmp_path / "turned.mp4", 1, rotation=rotation)
    [frame], (_, expected) = read_video(path), cv2.VideoCapture(str(path)).read()
    assert frame.pixels.shape == ((90, 160, 3) if rotation == 180 else (160, 90, 3))
    assert np.abs(frame.pixels.astype(int) - expected[..., ::-1]).mean() < 3


def test_odd_sides_can_be_written(tmp_path):
    write_video(tmp_path / "odd.mp4", [Frame(n, n / 3, np.array(painted((161, 91), []))) for n in range(2)])
    assert [frame.pixels.shape for frame in read_video(tmp_path / "odd.mp4")] == [(92, 162, 3)] * 2


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_video_that_is_cut_short_is_named_and_skipped(detect, capsys, name, share):
    noise = np.random.default_rng(0).integers(0, 255, (40, 32, 32, 1), np.uint8).repeat(3, 3)
    write_clip(path := Path("photos", name), 40, lambda n: Image.fromarray(noise[n]), movflags="faststart")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    painted((90, 90), [disc(1)]).save("photos/whole.png")
    assert detect() == 1
    assert name in capsys.readouterr().err
    assert [image["file_name"] for image in json.loads(Path("out/detections.json").read_text())["images"]] == [
        "whole.png"
    ]


def test_a_playlist_under_a_videos_name_opens_nothing_else(tmp_path):
    write_clip(tmp_path / "private.mkv", 2)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mkv\n")
    with pytest.raises(InputError, match=r"list\.mp4"):
        next(read_video(tmp_path / "list.mp4"))
