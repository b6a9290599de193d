# Evaluates the default model's boxes on 2,706 images of COCO's validation set.
_base_ = ["../default.py", "../_base_/datasets/held_out.py"]

test_dataloader = dict(
    dataset=dict(
        source=dict(image_ids="docs/coco_val2017_subset.txt"),
        split=dict(unseen=_base_.held_out_coco),
        several=[(5, 0), (5, 1)],
    )
)
