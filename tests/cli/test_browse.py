import pytest
from PIL import Image

from tests.support import TOY, command


@pytest.mark.parametrize("config", [TOY, "ait_osd::default.py", "ait_osd::siamese_coco21.py"])
def test_the_training_pairs_are_drawn(in_project, tmp_path, config):
    assert command("browse", config, "--out", tmp_path, "--count", 3) == 0
    pictures = list(map(Image.open, tmp_path.glob("*.jpg")))
    assert len(pictures) == 3
    assert all(picture.crop((0, 0, 160, 160)).entropy() > 4 for picture in pictures)  # the query
    (tmp_path / "mine.jpg").touch()
    assert command("browse", config, "--out", tmp_path) == 2


def test_only_unchanged_pairs_of_an_earlier_call_are_replaced(in_project, tmp_path):
    assert command("browse", TOY, "--out", tmp_path, "--count", 3) == 0
    mine = [tmp_path / name for name in ("pair_0000.jpg", "pair_of_shoes.jpg")]
    for path in mine:
        path.write_text("mine")
    call = "browse", "ait_osd::siamese_coco21.py", "--out", tmp_path, "--count", 2
    assert command(*call) == 2
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not (tmp_path / "pair_0002.jpg").exists()
    assert command(*call, "--overwrite") == 0
    assert [path.read_bytes() == b"mine" for path in mine] == [False, True]


def test_an_option_without_a_value_is_refused(tmp_path, capsys):
    assert command("browse", TOY, "--cfg-options", "seed", "--out", tmp_path) == 2
    assert "KEY=VALUE" in capsys.readouterr().err
