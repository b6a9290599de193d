"""What our metrics share."""

from mmengine.evaluator import BaseMetric

from ait_osd.datasets.split import GROUPS


class GatheredMetric(BaseMetric):
    """Gathers through the process group, so that machines need no shared folder.

    `process` must append exactly one record for each item: mmengine cuts the results to the data set's length.
    """

    default_prefix = ""

    def __init__(self) -> None:
        super().__init__(collect_device="gpu")  # mmengine's name for the process group, of any backend

    def group_of(self, label: int) -> str | None:
        """Whether the class is "seen", "unseen" or neither."""
        name = self.dataset_meta["classes"][label]
        return next((group for group in GROUPS if name in self.dataset_meta[group]), None)
