"""Reading a COCO-format file entry by entry, so that an error names the entry that it is about."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ait_osd.errors import InputError


class CocoFile:
    """A file that has at least the lists `sections`."""

    def __init__(self, path: str, sections: tuple[str, ...] = ("images", "annotations", "categories")) -> None:
        self._path = path
        try:
            self.content = json.loads(Path(path).read_bytes())
        except ValueError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error
        for section in sections:
            if not isinstance(self.content, dict) or not isinstance(self.content.get(section), list):
                raise InputError(f"{path} is not in COCO format: it has no list of {section!r}.")

    def parse[T](self, section: str, parser: Callable[[dict], T]) -> list[T]:
        """Apply `parser` to each entry. A KeyError from it is a missing field, and a ValueError says what is wrong."""
        parsed = []
        for index, entry in enumerate(self.content[section]):
            if not isinstance(entry, dict):
                raise InputError(f"{self._path}: {section}[{index}] is not a JSON object.")
            try:
                parsed.append(parser(entry))
            except InputError:
                raise
            except (KeyError, ValueError) as error:
                name = f"{section}[{index}] (id {entry['id']!r})" if "id" in entry else f"{section}[{index}]"
                problem = f"has no {error}." if isinstance(error, KeyError) else error
                raise InputError(f"{self._path}: {name} {problem}") from error
        return parsed

    def category_names(self) -> dict[Any, str]:
        """Each category's name, by its id."""
        names: dict[Any, str] = {}

        def add(category: dict) -> None:
            name = text(category, "name").strip()
            if names.setdefault(identifier(category, "id"), name) != name:
                raise ValueError(f"repeats the id of {names[category['id']]!r}.")

        self.parse("categories", add)
        return names


def identifier(entry: dict, field: str) -> int | float | str:
    """An id. One that has been through a table may come as 139.0."""
    if not isinstance(key := entry[field], int | float | str):
        raise ValueError(f"has {key!r} for {field}, which is a number or text.")
    return int(key) if isinstance(key, float) and key.is_integer() else key


def text(entry: dict, field: str) -> str:
    if not isinstance(entry[field], str):
        raise ValueError(f"has {entry[field]!r} for {field}, which is text.")
    return entry[field]


def side(image: dict, field: str) -> int:
    """A width or height. Some exporters write 640.0."""
    if not are_numbers([image[field]]):
        raise ValueError(f"has {image[field]!r} for {field}, which is a number.")
    return round(image[field])


def category(annotation: dict, names: dict[Any, str]) -> str:
    if (key := identifier(annotation, "category_id")) not in names:
        raise ValueError(f"is of category {key!r}, but the file lacks that category.")
    return names[key]


def bbox(annotation: dict) -> list[float]:
    """x, y, width and height."""
    box = annotation["bbox"]
    if not are_numbers(box) or len(box) != 4:
        raise ValueError(f"has the bbox {box!r}, which is not four numbers.")
    if min(box[2:]) < 0:
        raise ValueError(f"has the bbox {box}, which is no x, y, width, height.")
    return box


def are_numbers(values: object) -> bool:
    return isinstance(values, list) and all(type(value) in (int, float) and math.isfinite(value) for value in values)
