"""`make gpu`: its parts, and the configs that it trains."""

import re

import benchmark
from gpu_run.report import write_report
from gpu_run.schedule import Schedule, Step
from gpu_run.steps import BENCHMARKS, MODELS, plan

from ait_osd.registry import load_config


def shell(name, script, **options):
    return Step(name, ["sh", "-c", script], **options)


def test_a_step_that_is_cut_off_goes_on_in_the_next_part_and_a_done_one_is_not_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [
        shell("first", "echo ran >> first"),
        shell("long", "test -e saved || { echo 1 > saved; sleep 99; }", progress=tmp_path / "saved"),
        shell("last", "true", needs="long"),
    ]
    (schedule := Schedule(steps, tmp_path)).run(2, parts=1)
    assert list(map(schedule.status, steps)) == ["done", "to do", "to do"]
    (schedule := Schedule(steps, tmp_path)).run(99)
    assert list(map(schedule.status, steps)) == ["done"] * 3
    assert (tmp_path / "first").read_text() == "ran\n"


def test_a_step_that_fails_or_gets_nowhere_holds_up_no_other_and_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [
        shell("stuck", "test -e mended || sleep 99"),
        shell("broken", "echo out of memory; test -e mended"),
        shell("after", "true", needs="broken"),
        shell("other", "true"),
    ]
    (schedule := Schedule(steps, tmp_path)).run(2)
    assert list(map(schedule.status, steps)) == ["failed", "failed", "to do", "done"]
    report = write_report(schedule, "Device: cpu", {}).read_text()
    assert all(text in report for text in ("| broken | failed |", "out of memory", "--minutes"))
    (tmp_path / "mended").touch()
    (schedule := Schedule(steps, tmp_path)).run(99)
    assert list(map(schedule.status, steps)) == ["done"] * 4


def test_each_model_trains_at_full_size_for_the_same_pairs(tmp_path):
    plan(tmp_path, pairs=8000, batch_size=8, rehearse=False)
    for name in MODELS.values():
        config = load_config(tmp_path / f"{name}.py")
        assert config.model == load_config(f"ait_osd::{name}.py").model
        assert (config.train_cfg.max_iters, config.param_scheduler[1].milestones) == (1000, [750, 950])
        assert config.test_dataloader.dataset.indices is None


def test_each_row_of_the_benchmark_that_runs_a_model_is_in_one_group():
    for name, _ in benchmark.cases(images=1, scale=1):
        groups = sum(bool(re.search(pattern, name)) for pattern in BENCHMARKS.values())
        assert groups == (0 if name.startswith(("annotations", "ait-osd")) else 1), name
