# Evaluates the default model on VOC. With osd_tune.txt in place of osd_val.txt, it serves for tuning.
_base_ = ["../default.py", "../_base_/datasets/held_out.py"]

test_dataloader = dict(
    dataset=dict(
        source=dict(
            _delete_=True,
            type="NamedVOCDataset",
            data_root="data/VOCdevkit/VOC2007",
            ann_file="ImageSets/Main/osd_val.txt",
            data_prefix=dict(sub_data_root=""),
        ),
        split=dict(unseen=_base_.held_out_voc),
        seed_by="position",
        query_pool=dict(per_class=12),
        several=[(5, 0), (5, 1)],
    )
)
test_evaluator = dict(rule="voc")
