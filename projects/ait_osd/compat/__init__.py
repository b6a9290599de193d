"""What makes MMDetection 3.3 run on today's PyTorch with nothing compiled, and nothing else."""

from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType

from wrapt import register_post_import_hook

from ait_osd.compat.config import patch_package_bases


def install() -> None:
    """Arrange for each fix to apply when the module that needs it is imported, or now if it already is."""
    register_post_import_hook(patch_package_bases, "mmengine.config.config")
    register_post_import_hook(_supply_missing_ops, "mmcv")


def require_opencv() -> None:
    """Import OpenCV ahead of mmcv, so that a slim server's error says what to install."""
    try:
        import_module("cv2")
    except ImportError as error:
        raise ImportError(
            f"OpenCV, which MMDetection needs, cannot load ({error}). Run `apt-get install libgl1 libglib2.0-0`, "
            "or `pip uninstall -y opencv-python && pip install opencv-python-headless`."
        ) from error


def _supply_missing_ops(mmcv: ModuleType) -> None:
    if PathFinder.find_spec("mmcv._ext", mmcv.__path__) is None:
        import_module("ait_osd.compat.ops").install()
