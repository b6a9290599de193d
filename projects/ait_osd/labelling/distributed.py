"""The processes that torchrun started for one job, or the only one. They need no shared folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from mmengine import dist
from torch import distributed

from ait_osd.io.files import atomic
from .journal import Journal
from .sources import Source


@contextmanager
def process_group() -> Iterator[None]:
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and "RANK" in os.environ and not distributed.is_initialized()
    if joins:  # a process with short videos may wait for days for one with long ones
        distributed.init_process_group("gloo", timeout=timedelta(days=30))
    yield
    if joins:
        distributed.barrier()
        distributed.destroy_process_group()


def is_local_main_process() -> bool:
    return int(os.environ.get("LOCAL_RANK", 0)) == 0


def shard[T](items: Sequence[T]) -> Sequence[T]:
    return items[dist.get_rank() :: dist.get_world_size()]


def broadcast[T](value: T) -> T:
    values = [value]
    dist.broadcast_object_list(values)
    return values[0]


def gather_journal(journal: Journal, sources: Sequence[Source], skipped: dict[str, str]) -> dict[str, str]:
    """Send the main process the records that it cannot see, and return what any process skipped."""
    dist.barrier()
    unseen = broadcast({source.name for source in sources if not journal.is_done(source)})
    ours = (source for source in shard(sources) if source.name in unseen and source.name not in skipped)
    reports = dist.gather_object((skipped, {source.name: journal.file(source).read_bytes() for source in ours})) or []
    by_name = {source.name: source for source in sources}
    for _, files in reports:
        for name, content in files.items():
            with atomic(journal.file(by_name[name])) as partial:
                partial.write_bytes(content)
    return {name: reason for reasons, _ in reports for name, reason in reasons.items()} if reports else skipped
