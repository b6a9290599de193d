# Makes the shipped matcher. The last quarter of the COCO images is left for tuning.
_base_ = ["../default.py", "../_base_/datasets/held_out.py"]

_coco = dict(_base_.train_dataloader.dataset.source, part=(0, 0.75))
_coco_objects = dict(source=_coco, split=dict(unseen=_base_.held_out_coco))
_voc = dict(
    type="NamedVOCDataset",
    data_root="data/VOCdevkit/VOC2007",
    ann_file="ImageSets/Main/osd_train.txt",
    data_prefix=dict(sub_data_root=""),
)
_field = {
    name: dict(type="NamedCocoDataset", data_root=f"data/field/{name}", ann_file="train.json", data_prefix=dict(img=""))
    for name in ("bolts", "football", "litter", "road-signs", "safety", "ui-sketch")
}
_drawn = dict(folder="work_dirs/synthetic")
_sources = [
    _coco,
    dict(_voc, part=(0, 0.4)),
    *_field.values(),
    dict(_drawn, type="Tiles", photos=_coco, num_groups=300),
    dict(_drawn, type="Tiles", photos=_field["bolts"], num_groups=160),
    dict(_drawn, type="Tiles", photos=_field["football"], num_groups=90),
    dict(_drawn, type="Tiles", photos=_field["litter"], num_groups=60),
    dict(_drawn, type="Tiles", photos=_field["safety"], num_groups=60),
    dict(_drawn, type="Shelves", objects=_coco_objects, num_groups=160),
    dict(_drawn, type="Shelves", objects=dict(source=_field["road-signs"]), num_groups=80),
    dict(_drawn, type="Collages", photos=_voc, num_groups=150),
    dict(_drawn, type="LookAlikes", photos=_voc, objects=_coco_objects, num_groups=250),
]

model = dict(matcher=dict(weights=None))
train_dataloader = dict(
    dataset=dict(
        source=_sources,
        split=dict(unseen=_base_.held_out),
        query_pool=dict(min_side=8, min_area=16 * 16, per_class=80),
    )
)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
