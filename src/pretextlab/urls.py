"""Addresses as they may be shown."""

import re


def without_password(url: str) -> str:
    # Not urlsplit, which misses the password in fsspec's chains, such as simplecache::s3://...
    return re.sub(r"://[^/]*@", "://", url)
