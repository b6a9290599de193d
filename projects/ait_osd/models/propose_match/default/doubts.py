"""Which of a name's examples seem to be no object, or something else than the others."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from .features import RegionFeatures, example_weights

# Both lie below the lowest percentile of the right examples in the field training sets.
_LEAST_OBJECTNESS = -0.7
_LEAST_WEIGHT = 0.15  # as a share of the heaviest example's

NO_OBJECT = "does not look like one object to the model, so it may find little. Check that it fits one tightly."
UNLIKE = "looks unlike the others. If that is no mistake, add more examples of its kind."


def doubts(examples: RegionFeatures, boxed: Sequence[bool]) -> Iterator[str | None]:
    """A box that was encoded without its scene had no proposal."""
    columns = examples.attributes.objectness[:, 0], examples.attributes.context[:, 0], is_unlike(examples)
    for has_box, objectness, in_scene, unlike in zip(boxed, *(values.tolist() for values in columns), strict=True):
        if objectness < _LEAST_OBJECTNESS or (has_box and not in_scene):
            yield NO_OBJECT
        else:
            yield UNLIKE if unlike else None


def is_unlike(examples: RegionFeatures) -> Tensor:
    """Of two examples that differ, neither is the odd one."""
    [weights], _ = example_weights(examples, [len(examples.names)])
    return weights < _LEAST_WEIGHT * weights.max()
