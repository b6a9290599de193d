import json
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from ait_osd import InputError, read_video
from ait_osd.datasets import SplitDataset
from ait_osd.io.video import Frame, write_video
from tests.blobs import assert_same_boxes, painted
from tests.labelling.videos import disc, write_clip

PHOTO = Image.fromarray(data.astronaut())
COLOURS = np.uint8([[(170, 30, 30), (30, 160, 40), (40, 50, 170), (120, 120, 120), (30, 30, 30)]])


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
    write_clip(path := tmp_path / "turned.mp4", 1, shown=dict(degrees=rotation))
    (player := cv2.VideoCapture(str(path))).set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    [frame], (_, expected) = read_video(path), player.read()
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


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("flip", ["hflip", "vflip"])
def test_a_mirrored_video_is_shown_mirrored(tmp_path, degrees, flip):
    write_clip(tmp_path / "plain.mp4", 1)
    write_clip(tmp_path / "mirrored.mp4", 1, shown={"degrees": degrees, flip: True})
    [plain], [mirrored] = read_video(tmp_path / "plain.mp4"), read_video(tmp_path / "mirrored.mp4")
    expected = np.flip(np.rot90(plain.pixels, degrees // 90), axis=1 if flip == "hflip" else 0)
    np.testing.assert_array_equal(mirrored.pixels, expected)


def turning(frame):
    return PHOTO.rotate(frame, center=(250, 150)).crop((170, 100, 330, 196))


def uneven(frame):
    return frame + 4 * (frame // 3)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.m2ts", "clip.ts"])
def test_a_variable_frame_rate_is_no_damage(tmp_path, name):
    write_clip(tmp_path / name, 30, turning, tick=uneven)
    frames = read_video(tmp_path / name, on_damage=pytest.fail)
    assert [frame[:2] for frame in frames] == [(number, uneven(number) / 10) for number in range(30)]


def damage(path, share):
    content = bytearray(path.read_bytes())
    start = int(share * len(content))
    content[start : start + 6000] = bytes(6000)
    path.write_bytes(content)


def numbers_in(sentence):
    gaps = [[int(number) for number in gap.split(" to ")] for gap in sentence.rpartition(": ")[2][:-1].split(", ")]
    return [number for gap in gaps for number in range(gap[0], gap[-1] + 1)]


@pytest.mark.parametrize("share", [0.25, 0.5, 0.8])
@pytest.mark.parametrize(
    ("name", "tick"), [("a.mp4", int), ("a.mp4", uneven), ("a.mkv", int), ("a.avi", int), ("a.mts", int)]
)
def test_a_damaged_video_gives_its_other_frames_under_their_own_numbers(tmp_path, name, tick, share):
    write_clip(path := tmp_path / name, 100, turning, tick=tick)
    whole = list(read_video(path, on_damage=pytest.fail))
    damage(path, share)
    said = []
    frames = {frame.number: frame for frame in read_video(path, on_damage=said.append)}

    [sentence] = said
    assert str(path) in sentence
    assert sorted([*frames, *numbers_in(sentence)]) == list(range(100))
    assert all(frame.time == whole[number].time for number, frame in frames.items())
    assert sum(np.array_equal(frame.pixels, whole[number].pixels) for number, frame in frames.items()) >= 70

    with pytest.warns(UserWarning, match="is damaged from frame"):
        again = list(read_video(path, every=3, start=10))
    assert [frame.number for frame in again] == [number for number in frames if number % 3 == 0 and number >= 10]
    assert all(np.array_equal(frame.pixels, frames[frame.number].pixels) for frame in again)


def test_a_damaged_video_is_labelled_and_its_lost_frames_are_named_once(detect, capsys):
    write_clip(path := Path("photos/clip.mp4"), 100, turning)
    damage(path, 0.5)
    assert detect("--every", 10, "--format", "yolo") == 0
    assert capsys.readouterr().err.count("is damaged from frame") == 1
    numbers = [image["frame"] for image in json.loads(Path("out/detections.json").read_text())["images"]]
    assert numbers == [frame.number for frame in read_video(path, every=10, on_damage=print)]
    assert (numbers[0], numbers[-1]) == (0, 90)


def pq(light):
    """BT.2100, from cd/m² to a signal."""
    power = (light / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    """BT.2100, for a display of 1,000 cd/m²."""
    scene = light / 1000 * (light / 1000 @ [0.2627, 0.6780, 0.0593])[..., None] ** (1 / 1.2 - 1)
    logarithm = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithm)


@pytest.mark.parametrize(("encode", "transfer"), [(pq, 16), (hlg, 18)])
def test_hdr_is_tone_mapped(tmp_path, encode, transfer):
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = 203 * ((COLOURS / 255 + 0.055) / 1.055) ** 2.4 @ to_bt2020.T
    signal = encode(np.hstack([light, [[[203] * 3, [400] * 3, [1000] * 3]]])).repeat(16, 0).repeat(16, 1)
    luma = signal @ [0.2627, 0.6780, 0.0593]
    chroma = [512 + 896 * (signal[..., band] - luma) / span for band, span in ((2, 1.8814), (0, 1.4746))]
    frame = av.VideoFrame(128, 16, "yuv444p10le")
    for plane, values in zip(frame.planes, [64 + 876 * luma, *chroma], strict=True):
        plane.update(values.round().astype("<u2").tobytes())
    with av.open(str(tmp_path / "hdr.mp4"), "w") as container:
        stream = container.add_stream("libx264", options={"qp": "0"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 128, 16, frame.format.name
        codec.colorspace, codec.color_primaries, codec.color_trc = 9, 9, transfer
        container.mux([*stream.encode(frame), *stream.encode()])

    [shown] = [frame.pixels[8, 8::16] for frame in read_video(tmp_path / "hdr.mp4")]
    np.testing.assert_allclose(shown[:5], COLOURS[0], atol=12)
    paper, highlight, peak = shown[5:, 1]
    assert 215 < paper < highlight < peak > 250


def test_our_videos_are_bt709_and_say_so(tmp_path):
    write_video(path := tmp_path / "ours.mp4", [Frame(0, 0, COLOURS.repeat(16, 0).repeat(16, 1))])
    with av.open(str(path)) as container:
        [frame], codec = container.decode(), container.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)
    np.testing.assert_allclose(
        frame.to_ndarray()[8, 8::16], 16 + 219 / 255 * COLOURS[0] @ [0.2126, 0.7152, 0.0722], atol=2
    )
    np.testing.assert_allclose(next(read_video(path)).pixels[8, 8::16], COLOURS[0], atol=4)
