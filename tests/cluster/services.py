"""Real services for tests, each in a temporary folder. `install.sh` installs them.

with network(2) as (lab, node), s3(lab) as storage, postgres(lab) as database:
    with mlflow_server(database, lab) as tracking:
        node.run(["prae", "data", "info", "--data", storage.url("cubes")], storage.environment)
"""

import ctypes
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import boto3
import psutil
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BIN = Path(sys.executable).parent
SERVICES_BIN = BIN.parent / "services" / "bin"
START_S = 120
CLONE_NEWNET = 0x40000000


@dataclass(frozen=True)
class Host:
    """Where something runs and listens: loopback, or one namespace of a `network`."""

    namespace: str | None = None
    address: str = "127.0.0.1"
    interface: str = "lo"

    def command(self, arguments):
        prefix = ["ip", "netns", "exec", self.namespace] if self.namespace else []
        return [*prefix, *map(str, arguments)]

    def run(self, arguments, environment=None, timeout=300, **options):
        """To its end, with its output as text. `environment` is added to this process's."""
        options |= {"capture_output": True, "text": True, "timeout": timeout}
        return subprocess.run(self.command(arguments), env=_environment(environment), **options)

    @contextmanager
    def started(self, arguments, log, environment=None, **options):
        """A process in the background, with its output in the file `log`. Its descendants end with it."""
        with Path(log).open("ab") as output:
            process = subprocess.Popen(
                self.command(arguments),
                env=_environment(environment),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        try:
            yield process
        finally:
            kill(process)

    @contextmanager
    def entered(self):
        """This thread, and the threads and processes that it starts, use the host's network."""
        if self.namespace is None:
            yield
            return
        with Path("/proc/thread-self/ns/net").open() as home, Path("/run/netns", self.namespace).open() as it:
            _enter(it)
            try:
                yield
            finally:
                _enter(home)

    def free_ports(self, count):
        """Below the ports that the system gives to outgoing connections, one of which might come first."""
        ports = set()
        with self.entered():
            for _ in range(1000):
                port = 20_000 + secrets.randbelow(12_000)
                with suppress(OSError), socket.create_server((self.address, port)):
                    ports.add(port)
                if len(ports) == count:
                    return list(ports)
        raise RuntimeError(f"No port is free at {self.address}.")

    def kill_all(self):
        """As a power cut would: every process that was started in the namespace."""
        for pid in set(map(int, _ip("netns", "pids", self.namespace).split())) - {os.getpid()}:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


LOOPBACK = Host()


def kill(process):
    """Ends a process from `Host.started`, and its descendants."""
    if process.returncode is None:  # once it is reaped, its id may be another's
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def network(count=2):
    """Hosts at 10.77.0.1, .2 and so on, on one bridge, with no route out. Needs root."""
    tag = f"prae-{secrets.token_hex(3)}"
    hosts = [Host(f"{tag}-{number}", f"10.77.0.{number}", "eth0") for number in range(1, count + 1)]
    switch = f"{tag}-switch"
    with ExitStack() as stack:
        for namespace in [switch, *(host.namespace for host in hosts)]:
            _ip("netns", "add", namespace)
            stack.callback(_ip, "netns", "delete", namespace)
        _ip("-n", switch, "link", "add", "bridge0", "up", "type", "bridge")
        for number, host in enumerate(hosts):
            stack.callback(host.kill_all)
            peer = ["peer", "name", host.interface, "netns", host.namespace]
            _ip("-n", switch, "link", "add", f"port{number}", "type", "veth", *peer)
            _ip("-n", switch, "link", "set", f"port{number}", "master", "bridge0", "up")
            _ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", host.interface)
            for interface in ("lo", host.interface):
                _ip("-n", host.namespace, "link", "set", interface, "up")
        yield hosts


@dataclass(frozen=True)
class S3:
    endpoint: str
    bucket: str
    key_id: str
    secret: str = field(repr=False)
    process: subprocess.Popen

    def url(self, prefix):
        return f"s3://{self.bucket}/{prefix}"

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    def client(self):
        """For a server in a namespace, use it under `Host.entered`."""
        return boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.key_id,
            aws_secret_access_key=self.secret,
            config=Config(connect_timeout=2, read_timeout=20, retries={"max_attempts": 0}, proxies={}),
        )


@contextmanager
def s3(host=LOOPBACK, bucket="lab"):
    """SeaweedFS, with random credentials and one bucket."""
    key_id, secret = secrets.token_hex(8), secrets.token_hex(16)
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, host.free_ports(len(names)), strict=True))
    with scratch_folder("s3") as folder, ExitStack() as stack:
        for part in ("s3", "master", "volume", "filer"):  # sockets that no option moves
            left = Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock")
            stack.callback(left.unlink, missing_ok=True)
        keys = [{"accessKey": key_id, "secretKey": secret}]
        identity = {"name": "lab", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",  # its inner parts ask for no key
            "s3.ip.bind": host.address,
            "s3.config": folder / "identities.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 64,
            "volume.minFreeSpace": "100MiB",
        }
        command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with host.started(command, folder / "log", cwd=folder) as process:
            service = S3(f"http://{host.address}:{ports['s3.port']}", bucket, key_id, secret, process)
            client = service.client()
            with host.entered():
                _wait(lambda: client.create_bucket(Bucket=bucket), process, folder / "log")
                # It answers before it has a volume to write to.
                _wait(lambda: client.put_object(Bucket=bucket, Key="up", Body=b"1"), process, folder / "log")
                client.delete_object(Bucket=bucket, Key="up")
            yield service


@dataclass(frozen=True)
class Postgres:
    url: str = field(repr=False)  # for SQLAlchemy, with the password
    process: subprocess.Popen


@contextmanager
def postgres(host=LOOPBACK):
    """With a random password."""
    [port], password = host.free_ports(1), secrets.token_hex(16)
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
    with scratch_folder("postgres") as folder:
        (folder / "password").write_text(password)
        as_user = []
        if os.geteuid() == 0:  # as whom it refuses to run
            user = pwd.getpwnam("postgres")
            for path in (folder, folder / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
            as_user = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        data = ["-D", folder / "data"]
        login = ["-U", "mlflow", "-A", "scram-sha-256", "--pwfile", folder / "password"]
        initdb = [*as_user, programs / "initdb", *data, *login, "--no-sync", "--no-locale", "-E", "UTF8"]
        made = host.run(initdb, cwd=folder)
        assert made.returncode == 0, made.stderr
        with (folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        where = ["-h", host.address, "-p", port]
        command = [*as_user, programs / "postgres", *data, *where, "-k", folder, "-c", "fsync=off"]
        with host.started(command, folder / "log", cwd=folder) as process:
            _wait(lambda: host.run([programs / "pg_isready", *where], check=True), process, folder / "log")
            try:
                url = f"postgresql+psycopg2://mlflow:{password}@{host.address}:{port}/postgres"
                yield Postgres(url, process)
            finally:
                process.send_signal(signal.SIGQUIT)  # a kill would leave its shared memory behind
                process.wait(30)


@dataclass(frozen=True)
class Mlflow:
    url: str
    process: subprocess.Popen

    @property
    def environment(self):
        return {"MLFLOW_TRACKING_URI": self.url}


@contextmanager
def mlflow_server(database, host=LOOPBACK, *, arguments=(), environment=None):
    """Artifacts go through the server, into its folder. `arguments` are added last, and so win."""
    [port] = host.free_ports(1)
    url = f"http://{host.address}:{port}"
    with scratch_folder("mlflow") as folder:
        command = [BIN / "mlflow", "server", "--host", host.address, "--port", port, "--workers", 1]
        command += ["--artifacts-destination", folder / "artifacts", "--serve-artifacts", *arguments]
        settings = {
            "MLFLOW_BACKEND_STORE_URI": database.url,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # several processes, which prae has no use for
        }
        with host.started(command, folder / "log", settings | (environment or {}), cwd=folder) as process:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with host.entered():
                _wait(lambda: direct.open(f"{url}/health", timeout=5).close(), process, folder / "log")
            yield Mlflow(url, process)


def program(name):
    found = shutil.which(name) or shutil.which(name, path=SERVICES_BIN)
    assert found, f"{name} is not installed. Run tests/cluster/install.sh."
    return found


def _environment(additions):
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "DO_NOT_TRACK": "true"}
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return direct | quiet | path | {name: str(value) for name, value in (additions or {}).items()}


@contextmanager
def scratch_folder(name):
    # Not under pytest's folders, which other users cannot enter, and whose paths are too long for a socket.
    with tempfile.TemporaryDirectory(prefix=f"prae-{name}-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _wait(attempt, process, log):
    deadline_s = time.monotonic() + START_S
    while True:
        try:
            return attempt()
        except (OSError, BotoCoreError, ClientError, subprocess.CalledProcessError) as error:
            if process.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError(f"The service did not start:\n{log.read_text()[-4000:]}") from error
        time.sleep(0.2)


def _enter(namespace_file):
    # os.setns arrives in Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(namespace_file.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), f"Cannot enter {namespace_file.name}")


def _ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout
