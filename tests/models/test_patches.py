import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet.datasets.transforms import Resize

from ait_osd.io.images.tensors import read_image
from ait_osd.models.utils.preprocessing import fit, fit_square
from ait_osd.structures.query import Patch
from tests.scenes import thing


def test_a_crop_truncates_and_excludes_the_end():
    image = torch.arange(3 * 6 * 8).view(3, 6, 8)
    assert torch.equal(Patch(image, (1.9, 2.2, 5.9, 4.0)).crop(), image[:, 2:4, 1:5])
    assert Patch(image, (8, 6, 8, 6)).crop().shape == (3, 1, 1)


@given(st.integers(1, 600), st.integers(1, 600))
def test_a_square_is_centred_on_black_and_undistorted(height, width):
    lit = fit_square(torch.full((3, height, width), 200, dtype=torch.uint8), 128)[0] > 0
    assert lit.shape == (128, 128)
    for side, line in ((height, lit.any(1)), (width, lit.any(0))):
        cells = line.nonzero()[:, 0]
        assert abs(len(cells) - 128 * side / max(height, width)) < 1
        assert abs(cells[0] - (127 - cells[-1])) <= 1


def test_inference_resizes_a_target_as_training_does():
    image = read_image(thing("cat"))
    for scale in ((1000, 600), (192, 128)):
        trained = Resize(scale, keep_ratio=True, backend="pillow")({"img": np.array(thing("cat"))})["img"]
        np.testing.assert_allclose(fit(image, scale).permute(1, 2, 0).int(), trained, atol=1)
