"""A case for each op that has a layout rule and is not elementwise.

A case is written once for all layouts. Its images come in through a transpose and leave through the
opposite one, so all transposes vanish if, and only if, every rule in it fires.
"""

from layout_cases import axes, formats, pointwise, shapes  # noqa: F401
from layout_cases.layout import CASES, Layout

__all__ = ["CASES", "Layout"]
