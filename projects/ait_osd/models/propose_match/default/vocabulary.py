"""Names as a common ground for embeddings. No name is ever chosen for an object, or reported."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from .descriptors import OWL_WIDTH, Descriptors

_RIDGE = 3.0


class Vocabulary(nn.Module):
    """`names` holds OWL-ViT's text embeddings. `probe` is an affine map from DINOv2's features into their space."""

    names: Tensor
    probe: Tensor

    def __init__(self, names: int, dino_width: int) -> None:
        super().__init__()
        self.register_buffer("names", torch.zeros(names, OWL_WIDTH))
        self.register_buffer("probe", torch.zeros(dino_width + 1, OWL_WIDTH))

    def project_dino(self, dino: Tensor) -> Tensor:
        """The embedding that OWL-ViT would give in a scene. On a bare crop, DINOv2 errs in other ways than it does."""
        return normalize(pad(dino, (0, 1), value=1) @ self.probe)

    def fit_probe(self, embeddings: Tensor) -> None:
        """Ridge regression on the packed embeddings of proposals, which needs no labels."""
        described = Descriptors.unpack(embeddings.float())
        inputs = pad(described.dino, (0, 1), value=1)
        gram = inputs.T @ inputs + _RIDGE * torch.eye(inputs.shape[1])
        self.probe.copy_(torch.linalg.solve(gram, inputs.T @ described.owl))
