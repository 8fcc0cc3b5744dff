"""Finds the cluster."""

from distributed import Client, get_client

from nearkin.errors import NearkinError

_PATIENCE_SECONDS = 10


def connect(address: str, timeout: float = _PATIENCE_SECONDS) -> Client:
    """Connect to a Dask scheduler, which later calls then use by default."""
    try:
        return Client(address, timeout=timeout)
    except (OSError, ValueError):
        raise NearkinError(f"no Dask scheduler answers at {address}; `dask scheduler` starts one") from None


def working_client(client: Client | None) -> Client:
    """The given client or the default one, once it has a worker."""
    try:
        client = client or get_client()
    except ValueError:
        raise NearkinError(
            "this needs a Dask cluster; pass --scheduler ADDRESS, or make a distributed.Client"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise NearkinError("the Dask scheduler has no workers; `dask worker ADDRESS` starts one") from None
    return client
