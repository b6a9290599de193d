# The methods and the commands are in each collection's README. Only the embedder's weights ship with the package.
Collections:
- Name: AIT
  Metadata:
    Training Data: PASCAL VOC 2007, osd_train.txt
    Training Techniques:
    - AdamW
    Training Resources: 1 CPU core
    Architecture:
    - RPN
    - RoIAlign
  Paper:
    Title: Adaptive Image Transformer for One-Shot Object Detection
  README: docs/ait.md
- Name: DETR + Siamese
  Metadata:
    Training Data: Subsets of COCO train2017 and PASCAL VOC 2007
    Training Resources: 1 CPU core
  Paper:
    Title: One-shot Object Detection and Segmentation Mask using Attention Localization
  README: docs/detr_siamese.md
Models:
- Name: coae_voc07_tiny_seed0
  In Collection: AIT
  Config: configs/coae_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 28.3
      unseen_mAP: 37.0
      wrong_query/seen_mAP: 27.4
      wrong_query/unseen_mAP: 37.2
      all_images/unseen_mAP: 7.9
- Name: coae_voc07_tiny_seed1
  In Collection: AIT
  Config: configs/coae_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 23.4
      unseen_mAP: 27.6
      wrong_query/seen_mAP: 22.8
      wrong_query/unseen_mAP: 26.5
      all_images/unseen_mAP: 4.9
- Name: ait_voc07_tiny_seed0
  In Collection: AIT
  Config: configs/ait_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 24.9
      unseen_mAP: 29.7
      wrong_query/seen_mAP: 24.3
      wrong_query/unseen_mAP: 31.5
      all_images/unseen_mAP: 7.0
- Name: ait_voc07_tiny_seed1
  In Collection: AIT
  Config: configs/ait_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 28.5
      unseen_mAP: 35.0
      wrong_query/seen_mAP: 24.8
      wrong_query/unseen_mAP: 36.7
      all_images/unseen_mAP: 6.3
- Name: ait_plus_voc07_tiny_seed0
  In Collection: AIT
  Config: configs/ait_plus_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 34.4
      unseen_mAP: 54.6
      wrong_query/seen_mAP: 23.7
      wrong_query/unseen_mAP: 30.4
      all_images/unseen_mAP: 27.8
- Name: ait_plus_voc07_tiny_seed1
  In Collection: AIT
  Config: configs/ait_plus_voc07_tiny.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 37.3
      unseen_mAP: 50.7
      wrong_query/seen_mAP: 22.1
      wrong_query/unseen_mAP: 33.8
      all_images/unseen_mAP: 25.9
- Name: ait_plus_voc07_tiny_dino_seed0
  In Collection: AIT
  Config: configs/ait_plus_voc07_tiny_dino.py
  Metadata:
    Iterations: 1000
    Batch Size: 4
  Results:
  - Task: One-Shot Object Detection
    Dataset: PASCAL VOC 2007, osd_val.txt
    Metrics:
      seen_mAP: 54.3
      unseen_mAP: 66.8
      wrong_query/seen_mAP: 28.9
      wrong_query/unseen_mAP: 45.3
      all_images/unseen_mAP: 38.1
- Name: siamese_coco21_dino_voc
  In Collection: DETR + Siamese
  Config: configs/siamese_coco21_dino_voc.py
  Metadata:
    Iterations: 40
    Batch Size: 32
  Results:
  - Task: Pair Classification
    Dataset: COCO val2017, 336 images
    Metrics:
      seen_accuracy: 90.7
      unseen_accuracy: 81.5
      seen_auc: 97.0
      unseen_auc: 90.2
