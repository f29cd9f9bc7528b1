import matplotlib as mpl
import pytest
from matplotlib import pyplot

from fitline.plot.fonts import fallback_families


@pytest.fixture(autouse=True)
def _headless():
    mpl.use("Agg")
    yield
    pyplot.close("all")
    fallback_families.cache_clear()
