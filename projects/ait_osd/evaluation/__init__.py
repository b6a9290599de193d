"""The metrics. Importing this package registers them."""

from .decisions import DecisionMetric
from .one_shot import OneShotMetric
from .pair_accuracy import PairAccuracyMetric
from .proposer import NamedCocoMetric, ProposalRecallMetric
