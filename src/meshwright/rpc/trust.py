"""Who may talk to whom: loopback freely, and anything else only over mutual TLS."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field
from typing import Any, Self

from .._base.checks import instance, quote, require
from .._base.files import StrPath, read_bytes
from ..errors import ArgumentError

MAX_MESSAGE_BYTES = (1 << 31) - 1


def import_grpc() -> Any:
    return require("grpc", "grpc", "serving or calling over gRPC")


@dataclass(frozen=True)
class Tls:
    """One side's PEM certificate and key, and the authority that must have signed the other's."""

    certificate: bytes = field(repr=False)
    private_key: bytes = field(repr=False)
    authority: bytes = field(repr=False)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if b"-----BEGIN " not in instance(value, bytes, name):
                raise ArgumentError(f"the TLS {name.replace('_', ' ')} is not PEM", "bad_tls")

    @classmethod
    def from_files(cls, certificate: StrPath, private_key: StrPath, authority: StrPath) -> Self:
        return cls(*map(read_bytes, (certificate, private_key, authority)))


def check_trusted(host: str, tls: Tls | None) -> None:
    """Refuse any host but loopback without TLS. No name is resolved, so only localhost passes."""
    if tls is not None:
        instance(tls, Tls, "tls")
        return
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host == "localhost"
    if not is_loopback:
        raise ArgumentError(
            f"{quote(host)} is not a loopback address, so it needs TLS with client certificates",
            "untrusted_address",
        )


def open_channel(address: str, tls: Tls | None) -> Any:
    """Return a channel to HOST:PORT. It connects on first use, and never through a proxy."""
    match = re.fullmatch(
        r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", instance(address, str, "address")
    )
    if not match or not 0 < int(match[3]) < 65536:
        raise ArgumentError(f"the address {quote(address)} should be HOST:PORT", "bad_address")
    check_trusted(match[1] or match[2], tls)
    grpc = import_grpc()
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.dns_enable_srv_queries", 0),
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 2000),
        ("grpc.use_local_subchannel_pool", 1),
    ]
    if tls is None:
        return grpc.insecure_channel(address, options)
    credentials = grpc.ssl_channel_credentials(tls.authority, tls.private_key, tls.certificate)
    return grpc.secure_channel(address, credentials, options)
