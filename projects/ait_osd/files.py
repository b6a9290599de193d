"""Which files are pictures. This imports nothing heavy, so that the command can check its arguments at once."""

from pathlib import Path

_EXTENSIONS = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".heic", ".heif"}


def is_image_file(path: Path) -> bool:
    """Whether a file in a folder counts as one of its pictures. Hidden files, such as macOS's `._*`, do not."""
    return path.suffix.lower() in _EXTENSIONS and not path.name.startswith(".")
