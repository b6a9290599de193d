#!/usr/bin/env python
"""Make the matcher in a checkpoint of the default model the one that ships in the package."""

from argparse import ArgumentParser

from safetensors.torch import save_file

from ait_osd.models.checkpoint import load_trained
from ait_osd.models.propose_match.default.matcher import SHIPPED

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    weights = load_trained(parser.parse_args().checkpoint).get_submodule("matcher").state_dict()
    save_file(
        {key: value.half() if key.startswith("vocabulary") else value for key, value in weights.items()}, str(SHIPPED)
    )
