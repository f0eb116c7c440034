"""TPU generations, their names, and the slices that they come in."""

from .hardware import Generation
from .registry import generation, generations, load_generations, register_generation
from .slices import Offer, cloud_offer, legal_shapes, topology

__all__ = [
    "Generation",
    "Offer",
    "cloud_offer",
    "generation",
    "generations",
    "legal_shapes",
    "load_generations",
    "register_generation",
    "topology",
]
