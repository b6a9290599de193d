# DETR's augmentation. `masks_pipeline` also loads the masks.
_sizes = dict(type="RandomChoiceResize", scales=[(1333, side) for side in range(480, 801, 32)], keep_ratio=True)
_smaller = dict(type="RandomChoiceResize", scales=[(4200, side) for side in (400, 500, 600)], keep_ratio=True)
_crop = dict(type="RandomCrop", crop_type="absolute_range", crop_size=(384, 600), allow_negative_crop=True)
_augment = [
    dict(type="RandomFlip", prob=0.5),
    dict(type="RandomChoice", transforms=[[_sizes], [_smaller, _crop, _sizes]]),
    dict(type="PackDetInputs"),
]
boxes_pipeline = [dict(type="LoadRGBImage"), dict(type="LoadAnnotations"), *_augment]
masks_pipeline = [dict(type="LoadRGBImage"), dict(type="LoadBoxesAndMasks"), *_augment]
test_pipeline = [
    dict(type="LoadRGBImage"),
    dict(type="Resize", scale=(1333, 800), keep_ratio=True, backend="pillow"),
    dict(type="LoadAnnotations"),
    dict(type="PackDetInputs"),
]
