"""`ait-osd serve`: the page, on this machine."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing, suppress
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ait_osd.errors import InputError
from ait_osd.structures.options import SearchOptions
from .examples import checked_labels
from .model import add_model_options, add_options, check_model, load_finder
from .startup import import_quickly

if TYPE_CHECKING:
    from ait_osd.web.project.project import Project


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="the photos to label; more can be dropped on the page")
    add("--project", type=Path, metavar="FILE", help="where the work is kept (default: in your data folder)")
    add("--examples", type=Path, action="append", default=[], metavar="LABELS", help="labels to start from")
    add_model_options(parser)
    add_options(parser, (option for option in fields(SearchOptions) if option.name == "tile"))
    add("--host", default="127.0.0.1", help="the address to listen on; any but loopback needs a token")
    add("--port", type=int, default=8765, help="0 takes a free one (default: 8765)")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name by which browsers reach it")
    add("--memory", type=float, default=4, metavar="GB", help="the most memory for encoded images (default: 4)")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    if not all(map(find_spec, ("cachetools", "fastapi", "uvicorn"))):
        raise InputError('serve needs the web extra. In the project\'s folder, run: pip install ".[web]"')
    if args.folder and not args.folder.is_dir():
        raise InputError(f"{args.folder} is not a folder.")
    if isinstance(args.cache, str):
        with suppress(ValueError):  # `--cache GB` is another way to write `--memory GB`
            args.memory, args.cache = float(args.cache), True
    if not args.memory > 0:
        raise InputError(f"The memory for encoded images is a positive number of gigabytes, not {args.memory:g}.")
    SearchOptions(tile=args.tile)
    check_model(args.model)
    from ait_osd.web.listener import Listener, Server

    with ExitStack() as stack:
        listener = stack.enter_context(Listener(args.host, args.port, args.allow_host, os.environ.get("AIT_OSD_TOKEN")))
        import_quickly("ait_osd.web.api")
        from ait_osd.models.utils import describe_device
        from ait_osd.web.api import create_app
        from ait_osd.web.searcher import Searcher

        project = _open_project(args, stack)
        searcher = Searcher(load_finder(args), args.tile, args.memory * 1e9)
        app = create_app(project, searcher, listener.access)
        print(f"Open {listener.url}\nThe work is kept in {project.store.path}")
        print(f"{describe_device(searcher.finder.device)}\nCtrl-C stops it.", flush=True)
        Server(app).run([listener.socket])
    return 0


def _open_project(args: Namespace, stack: ExitStack) -> Project:
    from ait_osd.web.album import Album
    from ait_osd.web.project.importing import import_labels
    from ait_osd.web.project.locating import open_usual_store
    from ait_osd.web.project.project import Project
    from ait_osd.web.project.store import Store

    examples = [checked_labels(path, [args.folder] if args.folder else []) for path in args.examples]
    album = stack.enter_context(closing(Album(args.folder)))
    store = stack.enter_context(Store(args.project.expanduser()) if args.project else open_usual_store(album))
    project = Project(store, album)
    for labels in examples:
        import_labels(project, labels)
    return project
