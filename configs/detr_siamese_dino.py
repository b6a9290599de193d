# The pipeline with the shipped embedder, which siamese_coco21_dino_voc.py trained.
_base_ = ["detr_siamese.py", "_base_/models/siamese_dino.py"]

model = dict(
    embedder=dict(_base_.siamese_dino, _delete_=True, weights="siamese_coco21_dino_voc"),
    matcher=dict(min_cosine=0.4),
)
