# MCA, AIT and SCA.
_base_ = "../ait_voc.py"
