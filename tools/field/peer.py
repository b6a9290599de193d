# transformers' image-guided detection with OWL-ViT, ranked by its raw logits.
model = dict(type="OwlImageGuided")
