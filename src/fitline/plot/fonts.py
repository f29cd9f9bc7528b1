"""Finds a font with Chinese characters, even one that is newer than matplotlib's cache."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import findSystemFonts, fontManager

CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Arial Unicode MS",
)


@cache
def fallback_families() -> tuple[str, ...]:
    """Return one installed family, or none: matplotlib logs every look-up of an absent one."""
    if not _installed():
        # matplotlib lists the system's fonts once, and never looks again.
        for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
            with suppress(OSError, RuntimeError, ValueError):  # such as a font of bitmaps
                fontManager.addfont(path)
    return _installed()[:1]


def _installed() -> tuple[str, ...]:
    known = {font.name for font in fontManager.ttflist}
    return tuple(name for name in CHINESE_FONTS if name in known)
