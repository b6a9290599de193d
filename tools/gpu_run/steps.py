"""What `make gpu` runs."""

import sys
from collections.abc import Iterator
from math import ceil
from pathlib import Path

from gpu_run.schedule import Step

MODELS = {"AIT": "ait_voc07", "CoAE": "coae_voc07", "AIT+": "ait_plus_voc07"}
# Patterns for the benchmark's rows, in groups that each fit into a part.
BENCHMARKS = {
    "default": "^(default, (Python|command|tools)|transformers)",
    "serve": "^default, serve",
    "ait": "^AIT",
    "coae": "^CoAE",
    "detr": "^DETR",
    "training": ", training, ",
}
_ROOT = Path(__file__).resolve().parents[2]
_STEPS_BETWEEN_CHECKPOINTS = 1000
_TIMED_WARM_UP = 100


def plan(folder: Path, pairs: int, batch_size: int, rehearse: bool, seconds: float | None = None) -> list[Step]:
    tests = sys.executable, "-m", "pytest", "-q", _ROOT / "tests/devices"
    steps = [Step("device_tests", tests if rehearse else ("env", "AIT_OSD_TEST_GPU=1", *tests))]
    for name, pattern in BENCHMARKS.items():
        options = ("--images", "2", "--rows", "1") if rehearse else ("--images", "200")
        steps.append(Step(f"benchmark_{name}", _tool("benchmark", pattern, *options)))
    for name in MODELS.values():
        steps += _experiment(name, folder, ceil(pairs / batch_size), batch_size, rehearse, seconds)
    return steps


def _experiment(
    name: str, folder: Path, steps: int, batch_size: int, rehearse: bool, seconds: float | None
) -> Iterator[Step]:
    """Training, counted in steps so that it resumes in the middle of an epoch, and then evaluation.

    The rate drops later than in the paper, whose first drop comes after more pairs than this whole run has.
    """
    config, work_dir = folder / f"{name}.py", folder / name
    warm_up = min(max(steps // 10, 2), _TIMED_WARM_UP if seconds else 500)
    interval = steps if seconds else min(ceil(steps / 2), _STEPS_BETWEEN_CHECKPOINTS)
    hooks = [{"type": "TimeLimitHook", "seconds": seconds}] if seconds else []
    config.write_text(f"""_base_ = "ait_osd::{name}.py"

train_dataloader = dict(
    batch_size={batch_size}, num_workers={ceil(batch_size / 3)}, pin_memory=True, sampler=dict(type="InfiniteSampler")
)
train_cfg = dict(_delete_=True, type="QuickResumeLoop", max_iters={steps})
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, by_epoch=False, end={warm_up}),
    dict(type="MultiStepLR", milestones={[ceil(0.75 * steps), ceil(0.95 * steps)]}, gamma=0.1, by_epoch=False),
]
default_hooks = dict(checkpoint=dict(by_epoch=False, interval={interval}, save_best=None))
custom_hooks = {hooks}
log_processor = dict(by_epoch=False)
val_cfg = val_dataloader = val_evaluator = None
test_dataloader = dict(dataset=dict(runs=1, indices={2 if rehearse else None}))
""")
    train = _tool("train", config, "--work-dir", work_dir, "--resume", "--amp", "--auto-scale-lr")
    yield Step(f"{name}_train", train, progress=work_dir / "last_checkpoint")
    everywhere = (f"test_dataloader.dataset.{option}" for option in ("absent_classes=all", "groups=[unseen]"))
    for protocol, options in (("published", ()), ("all_images", ("--cfg-options", *everywhere))):
        test = _tool("test", config, work_dir / f"iter_{steps}.pth", "--work-dir", work_dir / protocol, *options)
        yield Step(f"{name}_{protocol}", test, needs=f"{name}_train")


def _tool(name: str, *arguments: str | Path) -> tuple[str | Path, ...]:
    return sys.executable, _ROOT / f"tools/{name}.py", *arguments
