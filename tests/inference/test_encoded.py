from itertools import product
from unittest.mock import Mock

import pytest

from ait_osd import InputError, OneShotInferencer
from ait_osd.io.labels.records import to_record
from ait_osd.structures.labels import ImageLabels
from tests.blobs import BLUE, CONFIG, RED, painted, swatch

CROWD = [(20 + 45 * x, 20 + 45 * y, 50 + 45 * x, 50 + 45 * y) for x, y in product(range(8), range(6))]


@pytest.fixture
def finder():
    return OneShotInferencer(CONFIG)


@pytest.mark.parametrize("size", [(400, 300), (1500, 1100)], ids=["crowded", "tiled"])
def test_an_encoded_image_gives_the_same_results_and_no_window_is_read_twice(finder, tmp_path, size):
    painted(size, CROWD).save(path := tmp_path / "photo.png")
    red, encoded = finder.encode(swatch(RED)), finder.encode_image(path)
    expected = finder.detect(path, red, masks=True)
    assert len(expected) == len(CROWD)
    assert to_record(ImageLabels(finder.detect(encoded, red, masks=True))) == to_record(ImageLabels(expected))

    finder.model.images_read = 0
    assert finder.detect(encoded, red, masks=True).plot() == expected.plot()
    assert finder.model.images_read == 0


@pytest.mark.parametrize(("encoded_with", "asked", "count"), [(150, None, 1), (0, None, 0), (150, 0, 0), (0, 150, 1)])
def test_a_search_uses_the_tiles_that_the_image_was_encoded_with_unless_given_others(
    finder, encoded_with, asked, count
):
    size = (480, 400) if encoded_with else (900, 400)  # by default, only the larger is tiled
    speck = (100, 100, 106, 106) if encoded_with else (100, 100, 112, 112)
    encoded = finder.encode_image(painted(size, [speck]), tile=encoded_with)
    assert len(finder.detect(encoded, finder.encode(swatch(RED)), tile=asked)) == count


def test_only_other_examples_are_matched_again(finder):
    red, blue = (finder.encode(swatch(colour), name="thing") for colour in (RED, BLUE))
    encoded = finder.encode_image(painted((400, 300), CROWD[:3], [RED, RED, BLUE]), tile=0)
    finder.model.match = Mock(wraps=finder.model.match)
    calls = (red, 0.95), (red, 0.5), (red, None), (blue, None)
    assert [len(finder.detect(encoded, query, threshold)) for query, threshold in calls] == [0, 2, 2, 1]
    assert finder.model.match.call_count == 2


def test_it_refuses_another_model_and_a_changed_file(finder, tmp_path):
    painted((400, 300), CROWD[:1]).save(path := tmp_path / "photo.png")
    red, encoded = finder.encode(swatch(RED)), finder.encode_image(path)
    painted((400, 300), CROWD[1:2]).save(path)
    with pytest.raises(InputError, match="has changed since it was encoded"):
        finder.detect(encoded, red, masks=True)
    finder.identity = "another"
    with pytest.raises(InputError, match="encoded by another model"):
        finder.detect(encoded, red)
