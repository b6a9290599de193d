"""A PASCAL VOC tree, whose boxes are whole pixels that count from 1 and include both ends."""

from xml.etree import ElementTree

from ait_osd.structures.detections import Detections
from .export import Export
from .images import write_labelled_images


def write_voc(export: Export) -> None:
    write_labelled_images(export, "voc/JPEGImages/{}.jpg", "voc/Annotations/{}.xml", _annotation)
    everything = [export.stem(*entry) for entry in export.images()]
    for subset, stems in {"all": everything, **export.subsets()}.items():
        export.ledger.write_text(f"voc/ImageSets/Main/{subset}.txt", "".join(f"{stem}\n" for stem in stems))


def _annotation(stem: str, found: Detections) -> str:
    annotation, (width, height) = ElementTree.Element("annotation"), found.size
    _add(annotation, folder="JPEGImages", filename=f"{stem}.jpg")
    _add(annotation, size={"width": width, "height": height, "depth": 3}, segmented=0)
    for name, (_, box, score, *_), ignored in zip(found.names, found.rows(), found.ignored, strict=True):
        x0, y0 = min(round(box[0]) + 1, width), min(round(box[1]) + 1, height)
        corners = {"xmin": x0, "ymin": y0, "xmax": max(round(box[2]), x0), "ymax": max(round(box[3]), y0)}
        flags = {"pose": "Unspecified", "truncated": 0, "difficult": int(ignored)}
        _add(annotation, object={"name": name, **flags, "bndbox": corners, "score": score})
    ElementTree.indent(annotation)
    return ElementTree.tostring(annotation, encoding="unicode")


def _add(parent: ElementTree.Element, /, **children: object) -> None:
    for tag, content in children.items():
        child = ElementTree.SubElement(parent, tag)
        if isinstance(content, dict):
            _add(child, **content)
        else:
            child.text = str(content)
