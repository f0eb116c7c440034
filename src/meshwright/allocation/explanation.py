from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Explanation:
    """Why a request does or does not fit now. True if it does."""

    reason: Literal["fits", "illegal", "never", "too_few_free", "fragmented"]
    message: str

    def __bool__(self) -> bool:
        return self.reason == "fits"
