"""The metrics. Importing this package registers them."""

from ait_osd.evaluation.one_shot import OneShotMetric

__all__ = ["OneShotMetric"]
