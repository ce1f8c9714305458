"""`asrmap demo`"""

import logging
from pathlib import Path

from asrmap.commands.bootstrap import Bootstrapped, bootstrap
from asrmap.commands.options import checked

logger = logging.getLogger(__name__)

DATA = Path(__file__).parents[1] / "demo_data"


@checked
def demo(out: str | Path, *, nj: int | None = None, force: bool = False) -> Bootstrapped:
    """Bootstrap Swahili from two minutes of synthetic speech, and report error rates on other voices.

    Example: asrmap demo demo-output

    Args:
        out: The folder to write the model to.
        nj: How many jobs to run at once. By default, one for each core.
        force: Replace an earlier result.
    """
    logger.info("The speech is synthetic Swahili, a language that the built-in model has never heard. This runs:")
    logger.info("  asrmap bootstrap train lexicon.txt %s --dev test    (on the files in %s)", out, DATA)
    return bootstrap(DATA / "train", DATA / "lexicon.txt", out, dev=DATA / "test", nj=nj, force=force)
