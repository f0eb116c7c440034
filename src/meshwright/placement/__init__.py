"""Placing a logical mesh on one slice or several, and judging any placement.

There are two models: a cost without a unit, for a program that is not known (docs/placement.md),
and predicted seconds, for one that is (docs/traffic.md). Neither is a measurement.
"""

# Stored pickles look for the three classes here.
from .plan import MeshPlan, plan_mesh
from .score import AxisScore, MeshScore, score_mesh

__all__ = ["AxisScore", "MeshPlan", "MeshScore", "plan_mesh", "score_mesh"]
