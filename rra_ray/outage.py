"""Tells an outage of S3 from a refusal, and waits it out while a study is locked."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from rra_ray.errors import UserError

PATIENCE_SECONDS = 600
_PAUSE_SECONDS = 2.0

# Arrow gives the cause only as text, and an answer to HEAD has nothing but its status.
_OUTAGE = re.compile(
    r"AWS Error (SLOW_DOWN|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|THROTTLING|REQUEST_TIMEOUT|"
    r"NETWORK_CONNECTION|\w+ \(HTTP status (408|429|50[0234])\))"
)
_REFUSALS = {
    r"NO_SUCH_BUCKET|^Bucket '.*' not found": "The bucket does not exist; check its name",
    r"INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|ExpiredToken|InvalidToken": (
        "S3 rejects the credentials as wrong or expired; renew them"
    ),
    r"ACCESS_DENIED|HTTP status 40[13]": (
        "Access to S3 is denied: the credentials are missing or wrong, or the bucket's policy or "
        "a proxy forbids it"
    ),
    r"HTTP status (302|303|407|511)": "A proxy answers in place of S3; have it let S3 through",
    r"curlCode: 60,": (
        "The server's certificate is not trusted, as when a proxy inspects TLS; name its "
        "authority's file in SSL_CERT_FILE"
    ),
    r"HTTP status (301|400)": "S3 rejects the request; check the region and the credentials' age",
}
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")

LOCKED: dict[Any, Any] = {}
"""The claim on each study that this process works on. With none, nothing is worth waiting for."""
_patient = ContextVar("patient", default=True)
_listener = ContextVar[Callable[[bool], None]]("listener", default=lambda waiting: None)
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class StorageError(OSError):
    """S3 did not do what was asked, which says nothing about the file."""


class Outage(StorageError):
    """It may pass."""


def patiently(request: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Repeats the whole of `request`, not the requests inside it, until S3 answers."""

    @wraps(request)
    def repeated(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        # A command that is already ending only tidies up.
        ending = isinstance(sys.exception(), KeyboardInterrupt | UserError | StorageError)
        waits = LOCKED and _patient.get() and not ending
        deadline, waited = time.monotonic() + PATIENCE_SECONDS, False
        while True:
            try:
                with impatiently(), _explained():
                    answer = request(*args, **kwargs)
            except Outage as error:
                if not waits:
                    raise
                if time.monotonic() > deadline:
                    raise Outage(
                        f"{error}\nGave up after {PATIENCE_SECONDS // 60} minutes. Nothing is "
                        "lost; run the same command again to continue."
                    ) from None
                if not waited:
                    logging.getLogger(__name__).warning("Waiting for storage. %s", error)
                _listener.get()(waited := True)
                time.sleep(_PAUSE_SECONDS)
            else:
                if waited:
                    _listener.get()(False)
                return answer

    return repeated


def impatiently() -> AbstractContextManager[None]:
    """Within this block, an outage is raised at once."""
    return _setting(_patient, False)


def on_waiting(listener: Callable[[bool], None]) -> AbstractContextManager[None]:
    """Within this block, `listener` gets True every few seconds of a wait, and False at its end."""
    return _setting(_listener, listener)


@contextmanager
def _setting(variable: ContextVar[_Value], value: _Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (StorageError, FileNotFoundError):
        raise
    except OSError as error:
        said = str(error).strip().rstrip(".")
        for sign, cause in _REFUSALS.items():
            if re.search(sign, said):
                raise StorageError(f"{cause}. ({said})") from None
        if _OUTAGE.search(said):
            raise Outage(f"{_why_silent(said)}. ({said})") from None
        if "AWS Error" in said:
            raise StorageError(f"S3 refuses the request. ({said})") from None
        raise


def _why_silent(said: str) -> str:
    if "NETWORK_CONNECTION" not in said:
        return "S3 is unavailable"
    # Once a lock was taken, S3 has been reached without the proxy.
    for name in () if LOCKED else _PROXIES:
        if os.environ.get(name) or os.environ.get(name.lower()):
            return f"S3 cannot be reached directly, and its client ignores the proxy in {name}"
    return "S3 cannot be reached; check the network and AWS_ENDPOINT_URL"
