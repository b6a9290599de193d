# The classes that the shipped matcher was never asked for: COCO's fourth split and VOC's unseen classes.

held_out_coco = [
    "motorcycle", "truck", "stop sign", "cat", "cow", "giraffe", "tie", "snowboard", "baseball glove", "bottle",
    "knife", "apple", "carrot", "cake", "bed", "laptop", "cell phone", "sink", "vase", "toothbrush", "airplane",
    "sheep",
]  # fmt: skip
held_out_voc = ["aeroplane", "bottle", "cat", "cow", "motorbike", "sheep"]
held_out = sorted({*held_out_coco, *held_out_voc})
