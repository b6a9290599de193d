import pytest
from PIL import Image

from tests.support import TOY, command


@pytest.mark.parametrize("config", [TOY, "ait_osd::default.py", "ait_osd::siamese_coco21.py"])
def test_the_training_pairs_are_drawn(in_project, tmp_path, config):
    assert command("browse", config, "--out", tmp_path, "--count", 3) == 0
    pictures = list(map(Image.open, tmp_path.iterdir()))
    assert len(pictures) == 3
    assert all(picture.crop((0, 0, 160, 160)).entropy() > 4 for picture in pictures)  # the query
    (tmp_path / "mine.jpg").touch()
    assert command("browse", config, "--out", tmp_path) == 2
