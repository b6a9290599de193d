# Trains a new matcher, on as much data as a CPU encodes in an hour. COCO's last quarter is left for tuning.
_base_ = ["../default.py", "../_base_/datasets/held_out.py"]

_coco = dict(_base_.train_dataloader.dataset.source, part=(0, 0.75))
_coco_objects = dict(source=_coco, split=dict(unseen=_base_.held_out_coco))
_voc = dict(
    type="NamedVOCDataset",
    data_root="data/VOCdevkit/VOC2007",
    ann_file="ImageSets/Main/osd_train.txt",
    data_prefix=dict(sub_data_root=""),
)
_shares = {"bolts": 0.5, "football": 0.5, "litter": 0.4, "road-signs": 0.4, "safety": 0.45, "ui-sketch": 0.5}
_field = {
    name: dict(type="NamedCocoDataset", data_root=f"data/field/{name}", ann_file="train.json", data_prefix=dict(img=""))
    for name in _shares
}
_drawn = dict(folder="work_dirs/synthetic")
_sources = [
    dict(_coco, part=(0, 0.4)),
    dict(_voc, part=(0, 0.03)),
    *(dict(_field[name], part=(0, share)) for name, share in _shares.items()),
    dict(_drawn, type="Tiles", photos=_field["bolts"], num_groups=40),
    dict(_drawn, type="Tiles", photos=_field["football"], num_groups=22),
    dict(_drawn, type="Shelves", objects=_coco_objects, num_groups=30),
    dict(_drawn, type="Shelves", objects=dict(source=_field["road-signs"]), num_groups=20),
    dict(_drawn, type="Collages", photos=_voc, num_groups=18),
    dict(_drawn, type="LookAlikes", photos=_voc, objects=_coco_objects, num_groups=45),
]

model = dict(matcher=dict(weights=None))
train_dataloader = dict(
    dataset=dict(
        source=_sources,
        split=dict(unseen=_base_.held_out),
        query_pool=dict(min_side=8, min_area=16 * 16, per_class=8),
    )
)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
