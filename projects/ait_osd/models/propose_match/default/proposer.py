"""OWL-ViT's boxes as proposals."""

from torch import Tensor

from ait_osd.models.pretrained.owl import OwlBoxes, OwlViT
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.utils import full_precision, stretch
from ait_osd.registry import MODELS


@MODELS.register_module()
class OwlProposer(OwlViT):
    @property
    def capacity(self) -> int:
        return self.num_patches // 10  # from here on, neighbours compete for a patch

    def propose(self, image: Tensor) -> Proposals:
        size = self.input_size
        with full_precision(self.mean):  # the network chooses its own
            found = OwlBoxes(*(values[0] for values in self(stretch(image, size, size)[None])))
        boxes = found.boxes * found.boxes.new_tensor([image.shape[2], image.shape[1]] * 2)
        return Proposals(image, boxes, found.objectness_logits().sigmoid(), found)
