"""The metrics. Importing this package registers them."""

from ait_osd.evaluation.decisions import DecisionMetric
from ait_osd.evaluation.one_shot import OneShotMetric
from ait_osd.evaluation.pair_accuracy import PairAccuracyMetric
from ait_osd.evaluation.proposer import NamedCocoMetric, ProposalRecallMetric

__all__ = ["DecisionMetric", "NamedCocoMetric", "OneShotMetric", "PairAccuracyMetric", "ProposalRecallMetric"]
