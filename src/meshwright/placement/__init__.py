"""Placing a logical mesh on one slice or several, and scoring any placement.

The cost is a model of link traffic, which docs/placement.md sets out. It is not a timing.
"""

# Stored pickles look for the three classes here.
from .plan import MeshPlan, plan_mesh
from .score import AxisScore, MeshScore, score_mesh

__all__ = ["AxisScore", "MeshPlan", "MeshScore", "plan_mesh", "score_mesh"]
