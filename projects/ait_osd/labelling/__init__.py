"""Labelling whole folders and videos. A job is checked first, and only running it loads PyTorch."""
