import pytest

from ait_osd import OneShotInferencer


@pytest.fixture(scope="package")
def finder():
    return OneShotInferencer()
