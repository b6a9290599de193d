import pytest
import torch
from transformers import DetrConfig, DetrForObjectDetection, DetrForSegmentation

HUB = "facebook/detr-resnet-50"


@pytest.fixture(scope="session")
def segmenter():
    """transformers' DETR with the hub's boxes and a random mask head."""
    torch.manual_seed(0)
    model = DetrForSegmentation(DetrConfig.from_pretrained(HUB)).eval()
    model.detr.load_state_dict(DetrForObjectDetection.from_pretrained(HUB).state_dict())
    for parameter in (*model.mask_head.parameters(), *model.bbox_attention.parameters()):
        torch.nn.init.normal_(parameter, mean=parameter.mean().item(), std=0.1)
    return model


@pytest.fixture(scope="session")
def segmenter_folder(segmenter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("panoptic")
    segmenter.save_pretrained(folder)
    return str(folder)
