# Makes the shipped matcher. The last quarter of the COCO images is left for tuning.
_base_ = ["../default.py", "../_base_/datasets/held_out.py"]

_coco = dict(_base_.train_dataloader.dataset.source, part=(0, 0.75))
_voc = dict(
    type="NamedVOCDataset",
    data_root="data/VOCdevkit/VOC2007",
    ann_file="ImageSets/Main/osd_train.txt",
    data_prefix=dict(sub_data_root=""),
)
_collages = dict(type="Collages", photos=_voc, num_groups=80, folder="work_dirs/collages")
_split = dict(unseen=_base_.held_out)
_shelves = dict(
    type="Shelves",
    objects=dict(source=_coco, split=dict(unseen=_base_.held_out_coco)),
    num_groups=140,
    folder="work_dirs/shelves",
)

model = dict(matcher=dict(weights=None))
train_dataloader = dict(dataset=dict(source=[_coco, dict(_voc, part=(0, 0.1)), _collages, _shelves], split=_split))
optim_wrapper = dict(optimizer=dict(lr=3e-3))
