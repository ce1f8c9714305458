"""Fitting a model into a budget of Gaussians."""

from dataclasses import replace

import numpy as np

from asrmap.errors import UsageError
from asrmap.gmm.sizing import allot, merge, select
from asrmap.hmm.model import AcousticModel


def within_budget(model: AcousticModel, budget: int, *, exact_gaussians: bool = False) -> AcousticModel:
    """States that occur more keep more. Gaussians are merged, or with `exact_gaussians` the lightest are dropped."""
    if budget < model.state_count:
        raise UsageError(f"--max-gaussians must be at least {model.state_count}, one for each state")
    if model.gaussian_count <= budget:
        return model
    occupancies = np.ones(model.state_count) if model.occupancies is None else model.occupancies
    sizes = allot(budget, occupancies, 1, model.bank.sizes)
    shrink = select if exact_gaussians or model.bank.components.is_full else merge
    return replace(
        model.with_bank(shrink(model.bank, sizes)), unadapted=model.unadapted and shrink(model.unadapted, sizes)
    )
