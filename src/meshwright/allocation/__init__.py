"""What surrounds the native allocator: Kubernetes inventories, job traces and their replay."""

from .._core import Allocator
from .explanation import Explanation
from .inventory import Inventory
from .kubernetes import load_inventory, parse_inventory
from .pool import Pool
from .units import NodeGrant

__all__ = ["Explanation", "Inventory", "NodeGrant", "Pool", "load_inventory", "parse_inventory"]


def restore(snapshot: bytes) -> Allocator:
    """Unpickle. Stored pickles name this function, so it cannot move."""
    return Allocator.from_bytes(snapshot)
