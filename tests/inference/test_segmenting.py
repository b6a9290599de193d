import numpy as np
import pytest

from ait_osd import OneShotInferencer
from tests.blobs import CONFIG, RED, painted, swatch

PICTURE = painted((200, 200), [])
WEARER, TIE, NEIGHBOUR = (20, 20, 100, 180), (50, 60, 70, 120), (90, 20, 170, 180)


def filled(box):
    mask = np.zeros((200, 200), bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return mask


@pytest.mark.parametrize("multi_label", [False, True])
def test_with_multi_label_only_masks_of_one_name_compete(scripted, multi_label):
    finder = scripted({WEARER: {"person": 0.9}, NEIGHBOUR: {"person": 0.8}, TIE: {"tie": 0.7}})
    queries = [finder.encode(swatch(RED), name=name) for name in ("person", "tie")]
    wearer = filled(WEARER) & ~filled(NEIGHBOUR)
    np.testing.assert_array_equal(
        finder.detect(PICTURE, queries, masks=True, multi_label=multi_label).masks,
        [wearer if multi_label else wearer & ~filled(TIE), filled(NEIGHBOUR), filled(TIE)],
    )


@pytest.mark.parametrize(
    ("proposals", "expected"),
    [([WEARER, NEIGHBOUR], (95, 20, 170, 180)), ([WEARER], (95, 10, 180, 190)), ([], (95, 10, 180, 190))],
    ids=["its proposal's, cut to the box", "the box, not another object's", "the box, without any proposal"],
)
def test_the_mask_of_a_given_box_from_a_model_that_segments_only_its_proposals(scripted, proposals, expected):
    finder = scripted({box: {} for box in proposals})
    found = finder.detect(PICTURE, finder.encode(PICTURE, (95, 10, 180, 190)), masks=True)
    np.testing.assert_array_equal(found.masks, [filled(expected)])


def test_a_given_box_keeps_a_mask_where_a_rival_takes_all_its_pixels(scripted):
    finder = scripted({TIE: {}, WEARER: {"person": 0.9}})
    queries = [finder.encode(PICTURE, (48, 58, 72, 122), "tie"), finder.encode(swatch(RED), name="person")]
    np.testing.assert_array_equal(finder.detect(PICTURE, queries, masks=True).masks, [filled(TIE), filled(WEARER)])


def test_an_object_that_was_given_two_names_has_its_whole_mask_under_both(scripted):
    boxes = WEARER, (24, 20, 104, 180)
    finder = scripted({box: {} for box in boxes})
    queries = [finder.encode(PICTURE, box, name) for box, name in zip(boxes, "ab", strict=True)]
    np.testing.assert_array_equal(finder.detect(PICTURE, queries, masks=True).masks, list(map(filled, boxes)))


@pytest.mark.parametrize("tile", [None, 0])
def test_a_small_given_box_in_a_large_photo_is_segmented_in_a_close_window(tile):
    finder, picture = OneShotInferencer(CONFIG), painted((1200, 900), [(700, 500, 720, 520)])
    [mask] = finder.detect(picture, finder.encode(picture, (699, 499, 721, 521)), masks=True, tile=tile).masks
    disc = (np.array(picture) == RED).all(2)
    assert (mask & disc).sum() > 0.8 * (mask | disc).sum()
