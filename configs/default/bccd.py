# Evaluates the default model far from everyday photos: on blood cells, which it was neither trained nor tuned on.
_base_ = "voc.py"

_cells = dict(data_root="data/bccd", metainfo=dict(classes=("RBC", "WBC", "Platelets")))
test_dataloader = dict(
    dataset=dict(
        source=[
            dict(_base_.test_dataloader.dataset.source, **_cells, ann_file=f"ImageSets/Main/{name}.txt")
            for name in ("trainval", "test")
        ],
        query_pool=dict(per_class=20),
        split=dict(unseen=_cells["metainfo"]["classes"]),
    )
)
