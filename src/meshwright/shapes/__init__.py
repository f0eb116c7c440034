"""Dynamic shapes: ragged data to static shapes and back."""

from .._core import BoundedShape, Buckets, count_elements, to_shape, to_shapes
from .dynamic import pad_to_static, read_sizes, slice_to_dynamic
from .padding import mask, pad, pad_values, unpad, unpad_values
from .waste import Waste

__all__ = [
    "BoundedShape",
    "Buckets",
    "Waste",
    "count_elements",
    "mask",
    "pad",
    "pad_to_static",
    "pad_values",
    "read_sizes",
    "slice_to_dynamic",
    "to_shape",
    "to_shapes",
    "unpad",
    "unpad_values",
]
