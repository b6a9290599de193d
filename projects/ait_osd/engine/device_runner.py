"""mmengine's runner on the device that we choose. The stock one assumes a GPU of its own for each process."""

import logging
import os

import mmengine.device.utils
import torch
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner
from torch import nn

from ait_osd.errors import InputError
from ait_osd.models.utils import describe_device, select_device


class DeviceRunner(Runner):
    """Runs on the config's `device`. Processes without a GPU of their own communicate through gloo, not NCCL."""

    def setup_env(self, env_cfg: dict) -> None:
        self.device = select_device(self.cfg.get("device"))
        if self.distributed and self.device.type == "cuda" and self.cfg.get("device") not in (None, "cuda"):
            raise InputError("Each process takes its own GPU. Choose among them with CUDA_VISIBLE_DEVICES.")
        mmengine.device.utils.DEVICE = self.device.type  # left to itself, it takes any GPU, and mps on a Mac
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if self._needs_gloo and not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo")
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self._needs_gloo:
            return super().wrap_model(model_wrapper_cfg, model)
        return MMDistributedDataParallel(
            module=model.to(self.device),
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get("find_unused_parameters", False),
        )

    def _log_env(self, env_cfg: dict) -> None:
        self.logger.info(describe_device(self.device))
        self.logger.addFilter(_count_processes)
        super()._log_env(env_cfg)
        self.logger.removeFilter(_count_processes)

    @property
    def _needs_gloo(self) -> bool:
        if not self.distributed:
            return False
        return self.device.type == "cpu" or int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > torch.cuda.device_count()


def _count_processes(record: logging.LogRecord) -> bool:
    """What mmengine logs as the number of GPUs is the number of processes."""
    record.msg = record.msg.replace("GPU number:", "Processes:")
    return True
