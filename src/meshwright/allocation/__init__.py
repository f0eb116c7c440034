"""What surrounds the native allocator: Kubernetes inventories, job traces and their replay."""

from .._core import Allocator
from .explanation import Explanation
from .inventory import Inventory, NodeGrant
from .kubernetes import load_inventory, parse_inventory

__all__ = ["Explanation", "Inventory", "NodeGrant", "load_inventory", "parse_inventory"]


def restore(snapshot: bytes) -> Allocator:
    """Unpickle. Stored pickles name this function, so it cannot move."""
    return Allocator.from_bytes(snapshot)
