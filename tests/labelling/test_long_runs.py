import json
import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from dataclasses import fields
from functools import partial
from itertools import islice
from pathlib import Path

import pytest

from ait_osd import InputError, OneShotInferencer, label
from ait_osd.io.labels.writers import images
from ait_osd.labelling import worker
from ait_osd.labelling.output import OutputFolder
from ait_osd.structures.options import SearchOptions
from tests.blobs import BLUE, CONFIG, RED, painted, swatch
from tests.labelling.folders import fill, searches
from tests.labelling.videos import write_clip
from tests.support import ROOT, command, free_port

PROGRAM = Path(sys.executable).with_name("ait-osd")


def environment(**more):
    return (
        os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "projects"), str(ROOT)]), "OMP_NUM_THREADS": "1"} | more
    )


@pytest.mark.parametrize(("signal", "status"), [("SIGINT:4", 130), ("SIGKILL:15", -9)], ids=["photo", "video"])
def test_the_same_command_carries_on(call, signal, status):
    fill(8)
    write_clip("photos/clip.mp4", 12)
    stopped = subprocess.run([PROGRAM, *call], env=environment(BLOBS_SIGNAL=signal), capture_output=True, text=True)
    assert stopped.returncode == status
    assert "Traceback" not in stopped.stderr
    before = searches()
    assert command(*call) == 0
    assert 20 <= before + searches() <= 22  # the image in the model, and the one being written
    assert [path.name for path in Path("runs").iterdir()] == ["detect1"]

    assert command(*call) == 0  # that run is finished, so this is a new one
    assert Path("runs/detect1/detections.json").read_text() == Path("runs/detect2/detections.json").read_text()
    assert len(list(Path("runs/detect1/pictures").iterdir())) == 9


def test_a_second_run_searches_only_what_has_changed(detect):
    fill(4)
    assert detect() == 0
    searches()
    assert detect("--format", "csv") == 0
    assert searches() == 0

    Path("photos/0000.png").unlink()
    painted((120, 90), []).save("photos/0001.png")
    assert detect() == 0
    assert searches() == 1
    assert [line[:8] for line in Path("out/detections.csv").read_text().splitlines()[1:]] == ["0002.png", "0003.png"]
    assert len(list(Path("out/pictures").iterdir())) == 3

    swatch((0, 255, 0)).save("red.png")
    assert detect() == 0
    assert searches() == 3
    assert not json.loads(Path("out/detections.json").read_text())["annotations"]


@pytest.mark.parametrize("edited", ["out/detections.json", "out/yolo/labels/0000.txt"])
def test_labels_that_someone_has_corrected_are_not_replaced(detect, capsys, edited):
    fill(1)
    assert detect("--format", "yolo") == 0
    Path(edited).write_text("corrected")
    assert detect() == 2
    assert "has been changed" in capsys.readouterr().err
    assert Path(edited).read_text() == "corrected"
    assert detect("--overwrite") == 0


def test_a_folder_of_the_users_own_is_never_taken_for_an_export(detect):
    fill(1)
    assert detect() == 0
    Path("out/yolo").mkdir()
    Path("out/yolo/mine.txt").touch()
    assert detect("--format", "yolo", "--overwrite") == 2
    assert detect("--threshold", 0.2, "--overwrite") == 0
    assert Path("out/yolo/mine.txt").exists()


def test_exports_inside_the_source_are_not_searched(call):
    fill(2)
    for _ in range(2):
        assert command(*call, "--out", "photos", "--format", "yolo", "--format", "voc") == 0
        assert len(json.loads(Path("photos/detections.json").read_text())["images"]) == 2


def test_runs_that_start_together_get_a_folder_each_or_are_refused(call):
    first, second = (OutputFolder(None, "call", lambda _: (), [], [], overwrite=False) for _ in range(2))
    with first.claim("model", "1"), second.claim("model", "2"):
        assert (first.path.name, second.path.name) == ("detect1", "detect2")
        third = OutputFolder(first.path, "call", lambda _: (), [], [], overwrite=False)
        with pytest.raises(InputError, match="Another run"), third.claim("model", "3"):
            pass


def test_machines_without_a_shared_folder_give_one_merged_result(call, tmp_path):
    fill(7)
    Path("photos/0003.png").write_text("broken")
    assert command(*call, "--out", "alone") == 1
    machines, port = [tmp_path / "first", tmp_path / "second"], free_port()
    for machine in machines:
        shutil.copytree("photos", machine / "photos", copy_function=shutil.copy)
        for name in ("red.png", "blue.png"):
            shutil.copy(name, machine)
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--master-port={port}", "--no-python"
    options = dict(env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    started = [
        subprocess.Popen([*torchrun, f"--node-rank={rank}", PROGRAM, *call, "--out", "out"], cwd=machine, **options)
        for rank, machine in enumerate(machines)
    ]
    outputs = [process.communicate(timeout=200)[0] for process in started]
    assert "skipped 1 file" in outputs[0], outputs
    assert [searches(machine / "log") for machine in machines] == [4, 2]
    assert (machines[0] / "out/detections.json").read_text() == Path("alone/detections.json").read_text()


def test_processes_that_share_a_folder_keep_one_record_of_their_files(call, detect):
    fill(4)
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"
    subprocess.run([*torchrun, "--no-python", PROGRAM, *call, "--out", "out"], env=environment(), check=True)
    assert sorted(Path("log").read_text().split()) == ["0", "0", "1", "1"]
    searches()
    for name in ("0000.png", "0001.png"):
        Path("photos", name).unlink()
    assert (detect(), searches()) == (0, 0)
    assert sorted(path.name for path in Path("out/pictures").iterdir()) == ["0002.png.jpg", "0003.png.jpg"]


def test_a_video_with_lost_frames_carries_on_by_frame_number(call, monkeypatch):
    write_clip("photos/clip.mp4", 8)
    read, finder = worker.read_video, OneShotInferencer(CONFIG)

    def damaged(*arguments, **options):
        return (frame for frame in read(*arguments, **options) if frame.number not in (1, 2))

    def interrupted(*arguments, **options):
        yield from islice(damaged(*arguments, **options), 4)
        raise KeyboardInterrupt

    run = partial(label, finder, "photos", finder.encode(swatch(RED)), "out", formats=["yolo"])
    monkeypatch.setattr(images, "read_video", damaged)
    monkeypatch.setattr(worker, "read_video", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run()
    monkeypatch.setattr(worker, "read_video", damaged)
    assert (run().images, searches()) == (6, 6)
    assert [int(path.stem[-1]) for path in sorted(Path("out/yolo/images").iterdir())] == [0, 3, 4, 5, 6, 7]


def test_the_next_picture_is_decoded_while_the_model_runs(call, monkeypatch):
    fill(2)
    finder, second_read, overlapped = OneShotInferencer(CONFIG), threading.Event(), []
    red, read, detect = finder.encode(swatch(RED)), finder.open_image, finder.detect
    finder.open_image = lambda path, decode: (path.stem == "0001" and second_read.set()) or read(path, decode)
    monkeypatch.setattr(finder, "detect", lambda *a, **k: overlapped.append(second_read.wait(20)) or detect(*a, **k))
    label(finder, "photos", red, "out")
    assert overlapped == [True, True]


@pytest.mark.parametrize("kind", ["photos", "video"])
def test_memory_does_not_grow_with_the_pictures_or_their_results(call, kind):
    finder, peaks = OneShotInferencer(CONFIG), []
    crowd = painted((200, 200), [(x, y, x + 30, y + 30) for x in range(0, 200, 50) for y in range(0, 200, 50)])
    for count in (2, 10, 60):
        Path(f"in{count}").mkdir()
        if kind == "video":
            write_clip(f"in{count}/clip.mp4", count, lambda _: crowd)
        for index in range(count * (kind == "photos")):
            crowd.save(f"in{count}/{index}.bmp")
        tracemalloc.start()
        summary = label(finder, f"in{count}", finder.encode(swatch(RED)), f"out{count}", masks=True, draw=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert summary.objects == {"object": 16 * count}
    assert peaks[2] - peaks[1] < 250_000  # 50 more results would take 700 kB, and their pictures 6 MB


@pytest.mark.parametrize("python_first", [False, True])
def test_the_command_and_python_carry_on_from_each_other(python_first, call):
    fill(2)
    finder = OneShotInferencer(CONFIG)
    finder.save_queries(finder.encode(swatch(BLUE), name="saved"), "saved.safetensors")
    flags = "--query", "saved.safetensors", "--query", "red=photos/0000.png@0,10,40,50", "--not", "blue.png"
    queries = [finder.encode("red.png"), finder.encode("blue.png"), *finder.load_queries("saved.safetensors")]
    queries.append(finder.encode("photos/0000.png", (0, 10, 40, 50), "red"))
    queries += [finder.encode("blue.png", name=name, negative=True) for name in ("red", "blue", "saved")]
    first, second = [
        lambda: command(*call, *flags, "--out", "out", "--max-detections", 7) == 0,
        lambda: label(finder, Path("photos").absolute(), queries, "out", max_detections=7, formats=["csv"]),
    ][:: -1 if python_first else 1]
    assert first()
    assert searches() == 2
    fill(1, start=2)
    assert second()
    assert searches() == 1


@pytest.mark.parametrize("option", fields(SearchOptions), ids=lambda option: option.name)
def test_each_option_of_a_search_makes_another_call(option, call):
    fill(1)
    finder = OneShotInferencer(CONFIG)
    run = partial(label, finder, "photos", finder.encode("red.png"), "out")
    run()
    with pytest.raises(InputError, match="different call"):
        run(**{option.name: True if option.type is bool else 99})


def test_a_folders_own_saved_queries_top_it_up(detect):
    fill(1)
    assert (detect(), searches()) == (0, 1)
    fill(1, start=1)
    finder = OneShotInferencer(CONFIG)
    assert (label(finder, "photos", finder.load_queries("out/queries.safetensors"), "out").images, searches()) == (2, 1)
