"""Places that are a path or an fsspec URL, and addresses as they may be shown."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pretextlab.errors import InputError, RunError, TransientError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_URL = r"(\w+::)*[A-Za-z][\w+.-]*://"
_SECRETS = (
    r"://[^/@:]*:(?!\d+(/|$))[^@]*@",  # user:password@, where the password may hold a slash
    r"https?://[^/]*@",
    r"[?&][\w-]*(auth|credential|key|password|secret|sig|signature|token)(_?id)?=",
)
# By name, so that botocore and aiohttp need not be installed.
_PASSING_FAULTS = {
    *("ConnectionError", "TimeoutError", "HTTPClientError"),
    *("ClientConnectionError", "ClientPayloadError"),
}


class SecretInUrlError(InputError):
    """Whatever holds this URL must be recorded nowhere."""


def without_password(url: str) -> str:
    # Not urlsplit, which misses the password in fsspec's chains, such as simplecache::s3://...
    return re.sub(r"://[^/]*@", "://", url)


def is_url(place: object) -> bool:
    """Whether it is read through fsspec. A file:// URL is a path."""
    return bool(re.match(_URL, text := str(place))) and not text.startswith("file://")


def is_web(url: str) -> bool:
    """Whether it is an http:// or https:// address."""
    return url.lower().startswith(("http://", "https://"))


def as_path(place: str | Path) -> Path:
    """The path of a place that is a path, or a file:// URL."""
    if (rest := str(place).removeprefix("file://")) != str(place):
        return Path(unquote(rest.removeprefix("localhost")))
    return Path(place).expanduser()


def absolute(place: str | Path, folder: str | Path = "") -> str:
    """An absolute path, or a checked URL. A relative path starts from `folder`, or from here."""
    if is_url(place):
        return checked(str(place))
    if is_url(folder) and not as_path(place).is_absolute():
        return checked(f"{str(folder).rstrip('/')}/{as_path(place).as_posix()}")
    return str((as_path(folder) / as_path(place)).absolute())


def checked(url: str) -> str:
    """Returns `url`, unless it holds a secret, which specs, flow runs and MLflow would keep."""
    scheme = re.findall(r"([\w+.-]+)://", url)[-1]
    if any(re.search(secret, url, re.IGNORECASE) for secret in _SECRETS):
        remedy = (
            "Download the file, and give its path"
            if is_web(url)
            else "Give it to fsspec instead: by the usual variables, such as AWS_ACCESS_KEY_ID, "
            "or in ~/.config/fsspec/"
        )
        raise SecretInUrlError(
            f"The {scheme}:// URL holds a password or a token, which would be recorded with the "
            f"run. {remedy}."
        )
    if re.search(r"^\w+::|::\w+://", url):
        raise InputError(f"{url} is a chain of URLs. Give the last one: archives are read as such.")
    if ".." in url.split("/"):
        raise InputError(f"{url} has .. in it. Write the address without.")
    return url


def file_system(url: str) -> tuple["AbstractFileSystem", str]:
    """The URL's fsspec file system, with no cached listing, and the URL's path within it."""
    import fsspec

    scheme = checked(url).partition("://")[0]
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        remedy = "Install pretextlab[s3]" if scheme == "s3" else str(error).rstrip(".")
        raise InputError(f"{url} needs fsspec's back end for {scheme}. {remedy}.") from None
    except ValueError:
        raise InputError(
            f"{url} starts with {scheme}://, which fsspec does not know. Check the spelling, or "
            "install the package that adds it."
        ) from None
    with reaching(url):
        files, path = fsspec.url_to_fs(url)
    files.invalidate_cache()
    return files, path.rstrip("/")


def is_passing(error: BaseException) -> bool:
    """Whether a file system's error is worth a retry."""
    names = {kind.__name__ for kind in type(error).__mro__}
    return getattr(error, "errno", None) == errno.EBUSY or bool(names & _PASSING_FAULTS)


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turn the errors of fsspec's back ends, within the block, into ours, which name `url`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        # Over HTTP, fsspec calls every failure a missing file.
        cause = error.__cause__ if is_web(url) and error.__cause__ else error
        if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
            raise InputError(f"{url} does not exist. Check the address.") from None
        raise (TransientError if is_passing(cause) else RunError)(
            f"{url} cannot be reached ({str(cause) or type(cause).__name__}). Check the address, "
            "the network, and this machine's credentials for it."
        ) from error
