"""Reaching an S3 server, and saying in one line, with no secret, why that failed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from ...core import without_secrets
from ..errors import BucketError

CONNECTIONS = 64
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_EXPLANATIONS = {
    "NoSuchBucket": "has no such bucket",
    "InvalidAccessKeyId": f"does not know the access key. Check {_KEYS}",
    "SignatureDoesNotMatch": f"refuses the secret key. Check {_KEYS}",
    "AccessDenied": f"denies access. Check {_KEYS}, and that the key may list, read and write there",
    "ExpiredToken": "says that the credentials have expired",
    "RequestTimeTooSkewed": "says that this computer's clock is wrong",
}
_making = threading.Lock()


@contextmanager
def connected(place: object, *, is_first_contact: bool = False) -> Iterator[Any]:
    """Yield a boto3 client. A first contact gives up in seconds; work that is under way is given longer."""
    try:
        import boto3  # noqa: F401  (s3fs brings botocore without it)
        from botocore import exceptions
    except ImportError:
        raise BucketError("S3 needs boto3. In prae's folder, run: pip install '.[s3]'") from None
    # Otherwise boto3, finding no key, asks the cloud's metadata address for one.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    try:
        with _making:
            client = _clients(os.getpid(), settings)[is_first_contact]
    except (exceptions.BotoCoreError, ValueError) as error:
        raise BucketError(f"{place}: the AWS settings are wrong. {without_secrets(str(error))}") from None

    # The library's own messages may quote a request, and so a key or a token. None is passed on.
    server = f"{place}: the server {without_secrets(client.meta.endpoint_url)}"
    try:
        yield client
    except exceptions.NoCredentialsError:
        raise BucketError(
            f"{place}: there are no credentials. Set {_KEYS}, or AWS_PROFILE; or, to use a cloud "
            "machine's role, AWS_EC2_METADATA_DISABLED=false."
        ) from None
    except exceptions.ClientError as error:
        code = code_of(error)
        raise BucketError(f"{server} {_EXPLANATIONS.get(code, f'answers with the error {code}')}.") from None
    except exceptions.SSLError:
        raise BucketError(f"{server} fails TLS. Check AWS_ENDPOINT_URL and AWS_CA_BUNDLE.") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
        advice = "Check that it is up, and AWS_ENDPOINT_URL."
        raise BucketError(f"{server} does not answer ({type(error).__name__}). {advice}") from None
    except exceptions.BotoCoreError as error:
        raise BucketError(f"{server} cannot be used ({type(error).__name__}). Check AWS_*.") from None


def code_of(error: Any) -> str:
    """Return S3's name for a boto3 error, such as "AccessDenied"."""
    return str(error.response.get("Error", {}).get("Code"))


@lru_cache(maxsize=1)
def _clients(pid: int, settings: frozenset[tuple[str, str]]) -> tuple[Any, Any]:
    """Make one client with long timeouts and one with short.

    The arguments key the cache: a fork, or new settings, needs new connections.
    """
    import boto3
    from botocore.config import Config

    session = boto3.Session()

    def client(connect_s: float, read_s: float, attempts: int) -> Any:
        config = Config(
            connect_timeout=connect_s,
            read_timeout=read_s,
            retries={"mode": "standard", "total_max_attempts": attempts},
            max_pool_connections=CONNECTIONS,
            request_checksum_calculation="when_required",  # every upload has its MD5 digest already
        )
        return session.client("s3", config=config)

    return client(5, 30, 4), client(3, 4, 2)
