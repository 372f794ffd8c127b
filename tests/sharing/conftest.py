import asyncio
import json
import os
import socket
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack

import fsspec
import pytest

KEY, SECRET = "tester", "not-for-printing"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class S3Server:
    """SeaweedFS on loopback. Its `weed` program must be on the PATH."""

    def __init__(self, folder):
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORTS]
            ports = {name: each.getsockname()[1] for name, each in zip(PORTS, sockets, strict=True)}
        self.folder, self.endpoint = folder, f"http://127.0.0.1:{ports['s3.port']}"
        user = {
            "name": KEY,
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        self._command = [
            *("weed", "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=100MiB"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def start(self):
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        files, deadline = fsspec.filesystem("s3", use_listings_cache=False), time.time() + 120
        while True:
            try:
                files.makedirs("team", exist_ok=True)
                return files.pipe_file("team/ready", os.urandom(1 << 20))
            except Exception:
                if time.time() > deadline or self._process.poll() is not None:
                    raise
                time.sleep(0.5)

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() & {"AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"}:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        patch.setenv("no_proxy", "127.0.0.1")
        try:
            server.start()
            yield server
        finally:
            server.kill()


@pytest.fixture
def bucket(s3_server):
    return f"s3://team/{uuid.uuid4().hex}"


class SftpServer:
    """AsyncSSH on loopback, confined to one folder."""

    password = SECRET

    def __init__(self, folder):
        import asyncssh

        self._connections = connections = []

        class Door(asyncssh.SSHServer):
            def connection_made(self, connection):
                connections.append(connection)

            def password_auth_supported(self):
                return True

            def validate_password(self, username, password):
                return (username, password) == (KEY, SECRET)

        async def listen():
            return await asyncssh.listen(
                "127.0.0.1",
                0,
                config=None,
                server_factory=Door,
                server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
                sftp_factory=lambda channel: asyncssh.SFTPServer(channel, os.fsencode(folder)),
            )

        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._listener = self._run(listen())
        self.address = f"sftp://{KEY}:{SECRET}@127.0.0.1:{self._listener.get_port()}"

    def hang_up(self):
        async def close():
            for connection in self._connections:
                connection.close()
                await connection.wait_closed()

        self._run(close())

    def stop(self):
        self._loop.call_soon_threadsafe(self._listener.close)
        self.hang_up()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)


@pytest.fixture
def sftp_server(tmp_path_factory, monkeypatch):
    # paramiko would offer the keys of whoever runs the tests.
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    server = SftpServer(tmp_path_factory.mktemp("sftp"))
    yield server
    server.stop()
    fsspec.get_filesystem_class("sftp").clear_instance_cache()


@pytest.fixture
def sftp(sftp_server):
    return f"{sftp_server.address}/team/features"


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "shared")


SERVED = [pytest.param(name, marks=pytest.mark.extras) for name in ("bucket", "sftp")]


@pytest.fixture(params=["folder", *SERVED])
def url(request):
    return request.getfixturevalue(request.param)
