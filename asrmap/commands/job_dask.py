"""`--scheduler`: passes on the workers of a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from asrmap.corpus.workers import Workers
from asrmap.errors import AsrmapError, UsageError
from asrmap.formats.corpus_sources import forget_recordings

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10


@contextmanager
def dask_workers(address: str, nj: int | None) -> Iterator[Workers]:
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise UsageError(
            "--scheduler needs Dask: install asrmap's `cluster` extra, or pip install distributed"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, ImportError) as error:
        raise AsrmapError(f"--scheduler {address}: {error}; give the address that `dask scheduler` prints") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
        if not client.nthreads():
            logger.info("Waiting for a worker to join %s", address)
            client.wait_for_workers(1)
        try:
            client.run(forget_recordings)  # workers outlive a run, and its audio may have changed
        except ImportError as error:
            raise AsrmapError(f"the workers of {address} need asrmap too ({error}); install it there") from None
        try:
            yield Workers(client.get_executor(pure=False), nj or sum(client.nthreads().values()), local=False)
        except (KilledWorker, FutureCancelledError) as error:
            raise AsrmapError(f"the cluster at {address} gave up a job: {error} A rerun resumes the work") from None
