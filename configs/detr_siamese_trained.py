# The pipeline with masks, from the checkpoints of detr_coco21_masks_quick.py and siamese_coco21_mining.py.
_base_ = "detr_siamese.py"

model = dict(
    proposer="work_dirs/detr_coco21_masks_quick/iter_1200.pth",
    embedder="work_dirs/siamese_coco21_mining/iter_75.pth",
)
test_cfg = dict(masks=True)
