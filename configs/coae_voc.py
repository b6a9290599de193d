# The CoAE baseline, trained with AIT's recipe.
_base_ = "ablation/row1_co_excitation.py"
