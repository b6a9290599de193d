# The shipped embedder: also VOC's crops of the paper's classes, and few enough steps for one CPU core.
_base_ = "siamese_coco21_dino.py"

_iterations = 40

_voc = dict(
    type="NamedVOCDataset",
    data_root="data/VOCdevkit/VOC2007",
    data_prefix=dict(sub_data_root=""),
    ann_file="ImageSets/Main/osd_train.txt",
    rename=dict(aeroplane="airplane", sofa="couch"),
)
_coco = _base_.train_dataloader.dataset
train_dataloader = dict(
    num_workers=0, dataset=dict(source=[dict(_coco.source, part=_coco.part), _voc], part=(0, 1), per_class=300)
)
test_evaluator = dict(threshold=0.26)  # `seen_best_threshold` on the validation part

train_cfg = dict(max_iters=_iterations, val_interval=_iterations)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, end=_iterations)]
