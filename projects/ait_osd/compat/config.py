"""`_base_ = "mmdet::..."` without `pkg_resources`, and `_base_ = "ait_osd::..."` at all."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PREFIX = "ait_osd::"
_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, at the top of the repository in a checkout.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


def config_path(name: str) -> Path:
    """Resolve `ait_osd::NAME` to a shipped config. Any other name is a path already."""
    return CONFIGS / name.removeprefix(_PREFIX) if name.startswith(_PREFIX) else Path(name)


def patch_package_bases(module: Any) -> None:
    """Patch `mmengine.config.config`."""
    stock = module.Config._get_cfg_path

    def get_cfg_path(base: str, filename: str) -> tuple[str, str | None]:
        return (str(config_path(base)), None) if base.startswith(_PREFIX) else stock(base, filename)

    module.Config._get_cfg_path = staticmethod(get_cfg_path)
    module.is_installed = lambda package: find_spec(package) is not None
    module.get_installed_path = _installed_path


def _installed_path(package: str) -> str:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed")
    return str(Path(spec.origin).parent)
