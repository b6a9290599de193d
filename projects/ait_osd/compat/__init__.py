"""What makes MMDetection 3.3 run on today's Python and PyTorch with nothing compiled, and nothing else."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from wrapt import register_post_import_hook

from .apis import guard_functions, guard_inferencer
from .config import patch_package_bases


def install() -> None:
    """Arrange for each fix to apply when the module that needs it is imported, or now if it already is."""
    register_post_import_hook(patch_package_bases, "mmengine.config.config")
    register_post_import_hook(_supply_ops, "mmcv")
    register_post_import_hook(_number_logs_by_rank, "mmengine.logging.logger")
    register_post_import_hook(guard_functions, "mmdet.apis.inference")
    register_post_import_hook(guard_inferencer, "mmdet.apis.det_inferencer")
    for module in ("mmengine.utils.dl_utils.misc", "mmcv.utils.ext_loader"):
        register_post_import_hook(_supply_find_loader, module)


def require_opencv() -> None:
    """Import OpenCV ahead of mmcv, so that a slim server's error says what to install."""
    try:
        import_module("cv2")
    except ImportError as error:
        raise ImportError(
            f"OpenCV, which MMDetection needs, cannot load ({error}). Run `apt-get install libgl1 libglib2.0-0`, "
            "or `pip uninstall -y opencv-python && pip install opencv-python-headless`."
        ) from error


def _supply_ops(mmcv: Any) -> None:
    import_module("ait_osd.compat.ops").install()


def _number_logs_by_rank(module: Any) -> None:
    """mmengine names a process's log after its GPU, and fails if there are more processes than GPUs."""
    module._get_device_id = lambda: int(os.environ.get("LOCAL_RANK", 0))


def _supply_find_loader(module: Any) -> None:
    """Python 3.14 has no `pkgutil.find_loader`. These modules only compare its result with None."""
    module.pkgutil = SimpleNamespace(find_loader=find_spec)
