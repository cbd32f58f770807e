"""Units of length, as files and people spell them."""

import re
import unicodedata

PIXEL, MICROMETRE = "px", "µm"
INCH = 0.0254
_PREFIXES = {("p", "pico"): 1e-12, ("n", "nano"): 1e-9, ("μ", "u", "micro"): 1e-6, ("m", "milli"): 1e-3}
_PREFIXES |= {("c", "centi"): 1e-2, ("",): 1.0}
_METRES = {
    **{
        prefix + name: length
        for prefixes, length in _PREFIXES.items()
        for prefix in prefixes
        for name in ("m", "meter", "metre")
    },
    **dict.fromkeys(("micron", "μ"), 1e-6),
    **dict.fromkeys(("å", "angstrom", "ångström"), 1e-10),
    **dict.fromkeys(("in", "inch", "inche"), INCH),
}


def metres(unit: str) -> float | None:
    """How long a unit is, or None if it is no length. ImageJ writes letters beyond ASCII as Java's escapes."""
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda escape: chr(int(escape[1], 16)), unit)
    text = unicodedata.normalize("NFKC", text).strip().lower()
    return _METRES.get(text.removesuffix("s") if len(text) > len("ms") else text)
