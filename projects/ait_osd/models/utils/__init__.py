"""What all models share: devices, precision, preprocessing and weights."""
