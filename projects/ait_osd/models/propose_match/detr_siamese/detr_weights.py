"""Reads transformers' `DetrForObjectDetection` and `DetrForSegmentation` checkpoints under MMDetection's names."""

import json
import re

import torch
from torch import Tensor

from ait_osd.models.utils import model_file, read_weights

# Applied in order. The alternatives cover files saved before and since transformers 5.
_RENAMES = [
    (r"^(detr\.)?(model\.)?", ""),
    (r"^backbone\.(conv_encoder\.)?model\.", "backbone."),
    (r"^input_projection\.", "neck.convs.0.conv."),
    (r"^query_position_embeddings\.", "query_embedding."),
    (r"^decoder\.layernorm\.", "decoder.post_norm."),
    (r"\.self_attn_layer_norm\.", ".norms.0."),
    (r"\.encoder_attn_layer_norm\.", ".norms.1."),
    (r"^(encoder.*)\.final_layer_norm\.", r"\1.norms.1."),
    (r"^(decoder.*)\.final_layer_norm\.", r"\1.norms.2."),
    (r"\.self_attn\.", ".self_attn.attn."),
    (r"\.encoder_attn\.", ".cross_attn.attn."),
    (r"\.o_proj\.", ".out_proj."),
    (r"\.(mlp\.)?fc1\.", ".ffn.layers.0.0."),
    (r"\.(mlp\.)?fc2\.", ".ffn.layers.1."),
    (r"^class_labels_classifier\.", "bbox_head.fc_cls."),
    (r"^bbox_predictor\.layers\.0\.", "bbox_head.reg_ffn.layers.0.0."),
    (r"^bbox_predictor\.layers\.1\.", "bbox_head.reg_ffn.layers.1."),
    (r"^bbox_predictor\.layers\.2\.", "bbox_head.fc_reg."),
    (r"^bbox_attention\.q_(linear|proj)\.", "mask_head.query."),
    (r"^bbox_attention\.k_(linear|proj)\.", "mask_head.key."),
    (r"^mask_head\.(out_lay|output_conv)\.", "mask_head.output."),
    *((rf"^mask_head\.(lay{i + 1}|conv{i + 1}\.conv)\.", f"mask_head.stem.{i}.0.") for i in range(2)),
    *((rf"^mask_head\.(gn{i + 1}|conv{i + 1}\.norm)\.", f"mask_head.stem.{i}.1.") for i in range(2)),
    *((rf"^mask_head\.(adapter{i + 1}|fpn_stages\.{i}\.fpn_adapter)\.", f"mask_head.adapters.{i}.") for i in range(3)),
    *((rf"^mask_head\.(lay{i + 3}|fpn_stages\.{i}\.refine\.conv)\.", f"mask_head.stages.{i}.0.") for i in range(3)),
    *((rf"^mask_head\.(gn{i + 3}|fpn_stages\.{i}\.refine\.norm)\.", f"mask_head.stages.{i}.1.") for i in range(3)),
]


def read_transformers_detr(source: str) -> tuple[dict[str, Tensor], dict[str, int]]:
    """Return the weights of a hub model or a folder, and each class name's row in `bbox_head.fc_cls`."""
    weights = {}
    for key, value in read_weights(source).items():
        for pattern, replacement in _RENAMES:
            key = re.sub(pattern, replacement, key, count=1)
        weights[key] = value
    for key in [key for key in weights if ".q_proj." in key]:  # PyTorch's attention has one input projection
        parts = [weights.pop(key.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[key.replace("q_proj.", "in_proj_")] = torch.cat(parts)

    labels = json.loads(model_file(source, "config.json").read_bytes()).get("id2label", {})
    return weights, {name: int(row) for row, name in labels.items()}
