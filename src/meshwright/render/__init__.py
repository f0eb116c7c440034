"""Pictures, drawn with matplotlib (the `plot` extra), without pyplot."""

from .canvas import Picture
from .plan import draw_plan

__all__ = ["Picture", "draw_plan"]
