# As the paper's text has it: no training image holds an unseen object. The authors' code keeps such images.
_base_ = "ait_voc.py"

train_dataloader = dict(dataset=dict(strict=True))
