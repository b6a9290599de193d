"""The batches that a GPU gets, across tiles, photos and frames."""

from pathlib import Path

import pytest

from tests.blobs import Blobs, painted
from tests.labelling.folders import fill
from tests.labelling.videos import write_clip


@pytest.mark.parametrize("largest", [3, 1], ids=["they fit", "memory runs out"])
def test_results_do_not_depend_on_the_batches(detect, monkeypatch, largest):
    fill(5)
    painted((1300, 900), [(20, 30, 60, 70), (900, 500, 1200, 800)]).save("photos/0_tiled.png")
    Path("photos/1_damaged.png").write_bytes(b"\x89PNG")
    write_clip("photos/2_clip.mp4", 7)
    tiles = ["--tile", "0"] if largest == 1 else []
    assert detect(*tiles) == 1
    expected, sizes, encode = Path("out/detections.json").read_text(), [], Blobs.encode_target

    def counted(model, images):
        sizes.append(len(images))
        if len(images) > largest:
            raise MemoryError
        return encode(model, images)

    monkeypatch.setattr(Blobs, "encode_target", counted)
    for module in ("inference.predictor", "labelling.worker"):
        monkeypatch.setattr(f"ait_osd.{module}.batch_size", lambda _: 3)
    assert detect(*tiles, "--out", "batched") == 1
    assert Path("batched/detections.json").read_text() == expected
    assert max(sizes) == 3
