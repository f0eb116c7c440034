import contextlib
import datetime
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import meshwright as mw
from meshwright.cache import Cache, Program, Programs
from meshwright.rpc import CacheClient, CacheService, ServerBuilder, Tls
from meshwright.rpc.trust import open_channel
from support import refused
from support.protos import message_classes
from support.servers import cache_server

pytestmark = pytest.mark.server


@contextlib.contextmanager
def serving(cache=None, tls=None, **options):
    with ServerBuilder(tls=tls).add(CacheService(cache or Cache(), **options)).start() as server:
        yield server.address


def status_of(call, *args):
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, timeout=10)
    return caught.value.code().name


def test_tensorflows_method_with_a_protobuf_client():
    request_type, _, response_type, _, _ = message_classes(
        Request=["oneof string key = 1", "oneof Index uid_and_index = 2", "int32 fetch_target = 3"],
        Index=["int64 uid = 1", "int32 proto_index = 2"],
        Response=[
            "Blob proto = 1",
            "Host host_compute_metadata = 2",
            "bool may_modify_variables = 3",
            "Blob compiler_metadata = 4",
            "bool is_empty = 5",
        ],
        Blob=["bytes data = 1"],
        Host=[],
    )
    cache = Cache()
    uid = cache.put(
        "a|h|7", Programs([b"zero", Program(b"one", b"meta", b"", True)], [b"s0", b"s1"])
    )
    with serving(cache) as address, open_channel(address, None) as channel:
        method = "/tensorflow.tpu.TpuCompilationCacheServiceExternal/GetTpuProgram"
        call = channel.unary_unary(method, request_type.SerializeToString, response_type.FromString)
        reply = call(request_type(key="a|h|7:1", fetch_target=1), compression=grpc.Compression.Gzip)
        assert (reply.proto.data, reply.compiler_metadata.data) == (b"one", b"meta")
        assert (reply.may_modify_variables, reply.is_empty) == (True, False)
        assert call(request_type(uid_and_index={"uid": uid}, fetch_target=2)).proto.data == b"s0"
        assert call(request_type(uid_and_index={"uid": uid}, fetch_target=3)).is_empty
        for fields, code in (
            ({}, "INTERNAL"),
            ({"key": ""}, "NOT_FOUND"),
            ({"key": "a|h|7:2"}, "NOT_FOUND"),
            ({"key": "a|h|7:0"}, "INVALID_ARGUMENT"),
        ):
            assert status_of(call, request_type(**fields)) == code


def test_the_published_proto_describes_our_methods():
    text = re.sub("//.*", "", (Path(mw.rpc.__file__).parent / "cache.proto").read_text())
    bodies = {
        name: body.split(";")[:-1]
        for name, body in re.findall(r"message (\w+) {(.*?)}", text, re.DOTALL)
    }
    types = dict(zip(bodies, message_classes(**bodies), strict=True))
    chunk = types["Chunk"]
    with serving(Cache(max_bytes=9999)) as address, open_channel(address, None) as channel:
        calls = {
            name: getattr(
                channel, f"{'stream' if up else 'unary'}_{'stream' if down else 'unary'}"
            )(
                f"/meshwright.cache.v1.Cache/{name}",
                types[asks].SerializeToString,
                types[gives].FromString,
            )
            for name, up, asks, down, gives in re.findall(
                r"rpc (\w+)\((stream )?(\w+)\) returns \((stream )?(\w+)", text
            )
        }
        first = chunk(key="k", header=b"\0\0\4" + bytes(11), data=b"ab")
        for bad in ([], [first], [first, chunk(data=b"cde")], [chunk(key="k", header=b"?")]):
            assert status_of(calls["Put"], iter(bad)) == "INVALID_ARGUMENT"
        assert (
            status_of(calls["Put"], iter([chunk(header=b"\0\0" + b"\xff" * 12)]))
            == "RESOURCE_EXHAUSTED"
        )
        uid = calls["Put"](iter([first, chunk(data=b"cd")]), timeout=10).uid
        assert list(calls["Get"](types["Key"](key="k"))) == [
            chunk(key="k", uid=uid, header=first.header, data=b"abcd")
        ]
        assert calls["GetSmall"](types["Key"](key="k")).data == b"abcd"
        assert [reply.granted for reply in calls["Lease"](types["Key"](key="k"))] == [False]
        stats = calls["GetStats"](types["Empty"]())
        assert (stats.entries, stats.hits, tuple(stats.DESCRIPTOR.fields_by_name)) == (
            1,
            1,
            mw.cache.Stats._fields,
        )


@pytest.mark.parametrize("max_leases", [192, 4])
def test_thirty_two_clients_compile_once(max_leases):
    compiles, data = [], bytes(range(256)) * 10_000

    def ask(address):
        with CacheClient(address) as client:
            return client.compile_if_absent("k", lambda: compiles.append(time.sleep(0.3)) or data)

    with serving(max_leases=max_leases) as address, ThreadPoolExecutor(32) as threads:
        (entry,) = set(threads.map(ask, [address] * 32))
    assert (len(compiles), entry.data) == (1, data)


@pytest.mark.parametrize("fate", ["dies", "hangs"])
def test_a_lease_lapses(fate):
    script = (
        "import sys, time, meshwright as mw; client = mw.rpc.CacheClient(sys.argv[1])\n"
        "client.compile_if_absent('k', lambda: print(flush=True) or time.sleep(99))"
    )
    with (
        serving(lease_seconds=1 if fate == "hangs" else 900) as address,
        CacheClient(address, lease_timeout=30) as client,
        subprocess.Popen([sys.executable, "-c", script, address], stdout=subprocess.PIPE) as holder,
    ):
        holder.stdout.readline()
        if fate == "dies":
            holder.kill()
        data = client.compile_if_absent("k", lambda: b"mine").data
        holder.kill()
        assert (data, client.last_error, client.stats().compiles) == (b"mine", None, 2)


def test_read_only_clients_and_servers():
    cache = Cache()
    for client_side in (True, False):
        with (
            serving(cache, read_only=not client_side) as address,
            CacheClient(address, read_only=client_side) as client,
        ):
            assert client.compile_if_absent("k", lambda: b"x").data == b"x"
            with refused("read_only"):
                client.put("k", b"x")
    assert cache.stats().entries == 0


def identity():
    key, name = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=localhost"),
    )
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(pem), private


def test_mutual_tls():
    server, friend, stranger = identity(), identity(), identity()
    with serving(tls=Tls(*server, friend[0])) as address:
        address = address.replace("127.0.0.1", "localhost")
        with CacheClient(address, tls=Tls(*friend, server[0])) as client:
            assert client.put("k", b"x") == client.get("k").uid
        for tls in (None, Tls(*stranger, server[0]), Tls(*friend, stranger[0])):
            with CacheClient(address, tls=tls, retries=0) as client, refused("unavailable"):
                client.get("k")
    with refused("untrusted_address"):
        CacheClient("192.0.2.1:1")


def test_the_command(cli, tmp_path):
    with cache_server("--dir", tmp_path) as (process, address), CacheClient(address) as client:
        client.put("k", b"x")
        assert json.loads(cli("cache", "stats", address))["entries"] == 1
        assert "in use" in cli("cache", "serve", "--port", address.split(":")[1], status=2)
        process.terminate()
        assert process.wait(30) == 0
        assert client.compile_if_absent("k", lambda: b"alone").data == b"alone"
        assert client.last_error.kind == "unavailable"
    assert Cache(tmp_path).get("k").data == b"x"
    assert "TLS" in cli("cache", "serve", "--port", 0, "--host", "0.0.0.0", status=2)
