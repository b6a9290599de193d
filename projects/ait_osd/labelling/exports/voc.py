"""A PASCAL VOC tree, whose boxes are whole pixels that count from 1 and include both ends."""

from xml.etree import ElementTree

from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports.images import write_labelled_images
from ait_osd.labelling.exports.results import Results
from ait_osd.labelling.journal import Record


def write_voc(results: Results, ledger: Ledger) -> None:
    write_labelled_images(results, ledger, "voc/JPEGImages/{}.jpg", "voc/Annotations/{}.xml", _annotation)
    everything = [results.stem(source, record) for source, record in results.records()]
    for subset, stems in {"all": everything, **results.subsets()}.items():
        ledger.write_text(f"voc/ImageSets/Main/{subset}.txt", "".join(f"{stem}\n" for stem in stems))


def _annotation(stem: str, record: Record) -> str:
    annotation = ElementTree.Element("annotation")
    _add(annotation, folder="JPEGImages", filename=f"{stem}.jpg")
    _add(annotation, size={"width": record.width, "height": record.height, "depth": 3}, segmented=0)
    for name, box, score in zip(record.names, record.boxes, record.scores, strict=True):
        x0, y0 = min(round(box[0]) + 1, record.width), min(round(box[1]) + 1, record.height)
        corners = {"xmin": x0, "ymin": y0, "xmax": max(round(box[2]), x0), "ymax": max(round(box[3]), y0)}
        flags = {"pose": "Unspecified", "truncated": 0, "difficult": 0}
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
