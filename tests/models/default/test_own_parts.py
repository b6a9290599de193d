"""Each part of the default model gives way to one that follows `parts.py`."""

import pytest
import torch
from PIL import Image
from skimage import data
from torch import nn
from torch.nn.functional import cosine_similarity, normalize

from ait_osd import InputError, OneShotInferencer
from ait_osd.models import Patch, Proposals
from ait_osd.registry import MODELS

PHOTO = Image.new("RGB", (600, 300), "white")
PHOTO.paste(CAT := Image.fromarray(data.chelsea()).resize((280, 280)), (10, 10))
PHOTO.paste(Image.fromarray(data.camera()).resize((280, 280)), (310, 10))


@MODELS.register_module(force=True)
class Halves(nn.Module):
    def propose(self, image):
        return Proposals(image, torch.tensor([[310.0, 10, 590, 290], [10, 10, 290, 290]]), torch.ones(2))


@MODELS.register_module(force=True)
class Tint(nn.Module):
    def embed_examples(self, patches):
        colours = torch.stack([patch.crop().float().mean((1, 2)) for patch in patches])
        return normalize(colours - colours.mean(1, keepdim=True), eps=30)

    def embed_proposals(self, proposals):
        return self.embed_examples([Patch(proposals.image, box) for box in proposals.boxes.tolist()])


@MODELS.register_module(force=True)
class Nearest(nn.Module):
    def match(self, proposals, embeddings, query):
        assert proposals.image.shape == (3, 300, 600)
        cosines = cosine_similarity(embeddings[:, -384:], query.positives[0][None, -384:])
        scores = cosines.clamp(0, 1) * proposals.objectness
        return scores, scores == scores.max()


@MODELS.register_module(force=True)
class LeftHalf(nn.Module):
    def check_trained(self):
        pass

    def segment(self, proposals, indices):
        return torch.tensor([[1.0, -1]]).expand(len(indices), 1, 2)


def default_with(folder, **parts):
    model = {role: dict(_delete_=True, type=name) for role, name in parts.items()}
    (folder / "mine.py").write_text(f"_base_ = 'ait_osd::default.py'\nmodel = {model}")
    return OneShotInferencer(folder / "mine.py")


@pytest.mark.parametrize(
    "parts",
    [dict(proposer="Halves"), dict(embedder="Tint", matcher="CosineMatcher"), dict(matcher="Nearest"), {}],
    ids=["proposer", "embedder", "matcher", "mask head alone"],
)
def test_a_part_of_your_own_finds_the_cat(parts, tmp_path):
    finder = default_with(tmp_path, mask_head="LeftHalf", **parts)
    best = finder.detect(PHOTO, finder.encode(CAT), threshold=0, masks=True, max_detections=1)
    assert best.boxes[0] == pytest.approx([10, 10, 290, 290], abs=60)
    assert best.masks[0].mean(0).tolist() == [1] * 300 + [0] * 300


def test_parts_that_do_not_fit_say_so(tmp_path):
    with pytest.raises(InputError, match="cannot be the matcher"):
        default_with(tmp_path, matcher="Halves")
    finder = default_with(tmp_path, embedder="Tint")
    with pytest.raises(InputError, match="Try CosineMatcher"):
        finder.detect(PHOTO, finder.encode(CAT))
