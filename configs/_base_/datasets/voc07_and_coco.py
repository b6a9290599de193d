# COCO as a second source beside VOC, with VOC's names for the classes that they share.
coco_as_voc = dict(
    type="NamedCocoDataset",
    data_root="data/coco",
    ann_file="annotations/instances_train2017.json",
    data_prefix=dict(img="train2017"),
    rename={
        "airplane": "aeroplane",
        "couch": "sofa",
        "dining table": "diningtable",
        "motorcycle": "motorbike",
        "potted plant": "pottedplant",
        "tv": "tvmonitor",
    },
)
