"""What all models share: devices, precision, preprocessing and weights."""

from .cuda_graphs import CudaGraphs
from .devices import UnusableGPUError, describe_device, select_device
from .fast_inference import dot_products, in_chunks, keep_freed_memory, with_fused_norms
from .fingerprint import fingerprint
from .hub import model_file, weights_id
from .precision import (
    fast_dtype,
    fast_precision,
    full_precision,
    int8_is_fast,
    reduced_precision_is_fast,
    use_channels_last,
)
from .preprocessing import fit, fit_square, fitted_size, mirrored_views, normalise, stretch, stretch_boxes
from .weights import load_weights, migrated, pretrained_weights, read_tensors, read_weights, weights_digest
