"""mmengine's runner, able to run several processes without a GPU."""

import torch
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner
from torch import nn


class GlooRunner(Runner):
    """Uses gloo where there is no GPU: the stock runner assumes one for each process."""

    def setup_env(self, env_cfg: dict) -> None:
        if self._on_cpus and not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo")
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self._on_cpus:
            return super().wrap_model(model_wrapper_cfg, model)
        find_unused = self.cfg.get("find_unused_parameters", False)
        return MMDistributedDataParallel(module=model, broadcast_buffers=False, find_unused_parameters=find_unused)

    @property
    def _on_cpus(self) -> bool:
        return self.distributed and not torch.cuda.is_available()
