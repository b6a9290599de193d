"""Frozen networks from the hub, each one module with tensors in and tensors out."""
