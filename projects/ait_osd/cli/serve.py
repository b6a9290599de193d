"""`ait-osd serve`: the page, on this machine."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.structures.options import SearchOptions
from .model import add_model_options, add_options, check_model, load_finder
from .startup import import_quickly


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="FOLDER", help="the photos to search; more can be dropped on the page")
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
    from ait_osd.web.listener import Listener

    with Listener(args.host, args.port, args.allow_host, os.environ.get("AIT_OSD_TOKEN")) as listener:
        import_quickly("ait_osd.web.api")
        from ait_osd.models.utils import describe_device
        from ait_osd.web.album import Album
        from ait_osd.web.api import create_app
        from ait_osd.web.searcher import Searcher

        searcher = Searcher(load_finder(args), args.tile, args.memory * 1e9)
        app = create_app(Album(args.folder), searcher, listener.access)
        print(f"Open {listener.url}\n{describe_device(searcher.finder.device)}\nCtrl-C stops it.", flush=True)
        listener.serve(app)
    return 0
