# AIT on VOC: trains on 2007 and 2012 trainval, tests on 2007 test. Row 5 of the paper's ablation.
_base_ = ["_base_/models/ait_r50.py", "_base_/datasets/voc.py", "_base_/schedules/sgd_20e.py", "_base_/runtime.py"]
