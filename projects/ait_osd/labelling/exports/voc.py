"""A PASCAL VOC tree, whose boxes are whole pixels that count from 1 and include both ends."""

from pathlib import Path
from xml.etree import ElementTree

from ait_osd.labelling.exports.results import Results


def write_voc(results: Results, root: Path) -> None:
    for folder in ("Annotations", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    with (root / "ImageSets/Main/all.txt").open("w", encoding="utf-8") as listing:
        for stem, record in results.copy_images(root / "JPEGImages"):
            annotation = ElementTree.Element("annotation")
            _add(annotation, folder="JPEGImages", filename=f"{stem}.jpg")
            _add(annotation, size={"width": record.width, "height": record.height, "depth": 3}, segmented=0)
            for name, box, score in zip(record.names, record.boxes, record.scores, strict=True):
                x0, y0 = min(round(box[0]) + 1, record.width), min(round(box[1]) + 1, record.height)
                corners = {"xmin": x0, "ymin": y0, "xmax": max(round(box[2]), x0), "ymax": max(round(box[3]), y0)}
                flags = {"pose": "Unspecified", "truncated": 0, "difficult": 0}
                _add(annotation, object={"name": name, **flags, "bndbox": corners, "score": score})
            ElementTree.indent(annotation)
            ElementTree.ElementTree(annotation).write(root / f"Annotations/{stem}.xml", encoding="utf-8")
            print(stem, file=listing)


def _add(parent: ElementTree.Element, /, **children: object) -> None:
    for tag, content in children.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(content, dict):
            _add(child, **content)
        else:
            child.text = str(content)
