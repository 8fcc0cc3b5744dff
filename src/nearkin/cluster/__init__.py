"""Search and prediction on a Dask cluster, with the answers that one process would give."""

from nearkin.errors import needs_extra

with needs_extra("cluster"):
    import distributed  # noqa: F401

from nearkin.cluster.connection import connect
from nearkin.cluster.index import ShardedIndex
from nearkin.cluster.model import ShardedModel, fit
from nearkin.cluster.predicting import predict

__all__ = ["ShardedIndex", "ShardedModel", "connect", "fit", "predict"]
