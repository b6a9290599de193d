"""Reading images: `pil` from files, without PyTorch, and `tensors` for the models."""
