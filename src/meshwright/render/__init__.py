"""Pictures, drawn with matplotlib (the `plot` extra). None uses or changes its global state."""

from .plan import draw_plan

__all__ = ["draw_plan"]
