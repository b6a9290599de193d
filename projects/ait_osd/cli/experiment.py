"""`ait-osd train`, `test` and `score`, with the flags of MMDetection's tools."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ait_osd.errors import InputError
from ait_osd.io.files import atomic
from .startup import import_quickly


def configure_train(parser: ArgumentParser) -> None:
    _add_shared_arguments(parser)
    parser.add_argument("--auto-scale-lr", action="store_true", help="scale the learning rate to the total batch size")
    parser.add_argument(
        "--resume", nargs="?", const="auto", metavar="CHECKPOINT", help="go on from this or the latest checkpoint"
    )
    parser.set_defaults(run=train)


def configure_test(parser: ArgumentParser) -> None:
    _add_shared_arguments(parser)
    parser.add_argument("checkpoint", nargs="?", help="may be left out for a model that needs no training")
    parser.add_argument("--show-dir", metavar="DIR", help="draw the results into WORK_DIR/TIMESTAMP/DIR")
    parser.add_argument("--save-pairs", type=Path, metavar="FILE", help="write the test pairs as JSON lines")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write each pair's detections as JSON lines")
    parser.set_defaults(run=test)


def configure_score(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("results", type=Path, help="a file that `test --out` wrote")
    parser.set_defaults(run=score)


def train(args: Namespace) -> int:
    config = read_config(args)
    if "train_cfg" not in config or config.train_cfg is None:
        raise InputError(f"{args.config} has nothing to train. Train its parts with their own configs.")
    if args.amp and config.optim_wrapper.get("type", "OptimWrapper") == "OptimWrapper":
        config.optim_wrapper.type = "MixedPrecisionOptimWrapper"
    if args.auto_scale_lr:
        if "base_batch_size" not in config.get("auto_scale_lr", {}):
            raise InputError(f"--auto-scale-lr needs auto_scale_lr.base_batch_size in {args.config}.")
        config.auto_scale_lr.enable = True

    has_checkpoint = Path(config.work_dir, "last_checkpoint").exists()
    if args.resume and args.resume != "auto":
        config.resume, config.load_from = True, args.resume
    elif has_checkpoint and args.resume:
        config.resume, config.load_from = True, None
    elif has_checkpoint and not config.get("resume"):
        raise InputError(
            f"{config.work_dir} holds another run's checkpoints, which this one would overwrite. "
            "Add --resume to go on with it, or choose another --work-dir."
        )
    with _runner(config) as runner:
        runner.train()
    return 0


def test(args: Namespace) -> int:
    config = read_config(args)
    config.load_from = args.checkpoint or config.get("load_from")
    if args.amp:
        from ait_osd.models.utils import reduced_precision_is_fast, select_device

        config.test_cfg.fp16 = reduced_precision_is_fast(select_device(config.get("device")))
    if args.show_dir:
        config.default_hooks.visualization.update(draw=True, test_out_dir=args.show_dir)

    with _runner(config) as runner:
        from ait_osd.datasets import TestPairs
        from ait_osd.evaluation.saved_results import SaveResults

        dataset = runner.test_dataloader.dataset
        if (args.save_pairs or args.out) and not isinstance(dataset, TestPairs):
            raise InputError(f"--save-pairs and --out need a TestPairs data set, and {args.config} has none.")
        if args.save_pairs and runner.rank == 0:
            dataset.save(args.save_pairs)
        if args.out:
            runner.test_evaluator.metrics.insert(0, SaveResults(args.out))
            runner.test_evaluator.dataset_meta = dataset.metainfo
        metrics = runner.test()
        if runner.rank == 0:
            _write_metrics(metrics, runner.work_dir)
    return 0


def score(args: Namespace) -> int:
    config = read_config(args)
    from ait_osd.evaluation.saved_results import score_saved

    _write_metrics(score_saved(config, args.results), config.work_dir)
    return 0


def _write_metrics(metrics: dict[str, float], work_dir: str) -> None:
    with atomic(Path(work_dir, "results.json")) as partial:
        partial.write_text(json.dumps(metrics, indent=2) + "\n")


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or a shipped one as ait_osd::NAME")
    parser.add_argument("--work-dir", help="where logs, checkpoints and results go (default: work_dirs/CONFIG)")
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override config values"
    )


def _add_shared_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: the GPU if there is one)")
    parser.add_argument("--amp", action="store_true", help="mixed precision: fp16 on a GPU, bf16 on a CPU that has it")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local-rank", "--local_rank", help="ignored: torchrun sets LOCAL_RANK")


def read_config(args: Namespace) -> Any:
    if malformed := [option for option in args.cfg_options if "=" not in option]:
        raise InputError(f"--cfg-options takes KEY=VALUE, not {malformed[0]!r}.")

    from ait_osd.registry import load_config

    config = load_config(args.config, args.cfg_options)
    config.update({key: value for key in ("launcher", "device") if (value := getattr(args, key, None))})
    config.work_dir = args.work_dir or config.get("work_dir") or str(Path("work_dirs", Path(config.filename).stem))
    return config


@contextmanager
def _runner(config: Any) -> Iterator[Any]:
    import_quickly("ait_osd.engine", trains=True)
    from torch import distributed

    from ait_osd.engine import OneShotRunner
    from ait_osd.registry import RUNNERS

    yield RUNNERS.get(config.get("runner_type", OneShotRunner.__name__)).from_cfg(config)
    # A process that exits with its group open can abort, and torchrun then kills the one that is still saving.
    if distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()
