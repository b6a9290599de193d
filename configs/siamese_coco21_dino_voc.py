# The same with VOC's crops of the paper's classes too.
_base_ = "siamese_coco21_dino.py"

_voc = dict(
    type="NamedVOCDataset",
    data_root="data/VOCdevkit/VOC2007",
    data_prefix=dict(sub_data_root=""),
    ann_file="ImageSets/Main/osd_train.txt",
    rename=dict(aeroplane="airplane", sofa="couch"),
)
_coco = _base_.train_dataloader.dataset
train_dataloader = dict(dataset=dict(source=[dict(_coco.source, part=_coco.part), _voc], part=(0, 1), per_class=300))
