"""What a bootstrap does with more than a few minutes: mix in a model that is trained on the speech alone.

Adaptation by itself falls behind a flat start at about half an hour. The mixture of the two beats either.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from asrmap.gmm.statistics import Priors
from asrmap.hmm.model import AcousticModel
from asrmap.mapping.assembly import Assembly, assemble_model
from asrmap.mapping.inventory import Sources, Target
from asrmap.mapping.phonology import overlaps
from asrmap.training.adaptation import OFF, Adaptation, adapt_model, adapted_to
from asrmap.training.alignment import retie
from asrmap.training.crossing import cross_on_paths
from asrmap.training.estimation import gather
from asrmap.training.flat_start import flat_model
from asrmap.training.plan import Plan, train_model
from asrmap.training.projection import with_fitted_transform
from asrmap.training.speech import Speech

AMPLE_MINUTES = 8.0  # on three minutes, a fitted transform costs more than it gains
OWN_LDA_MINUTES = 20.0
EQUAL_MINUTES, MOST_OWN_SHARE = 30.0, 0.7  # with so much speech, the two models weigh the same
TRANSFORM_PRIOR_COUNT = 2000.0
SHARPENING = Adaptation(OFF, OFF, phones=OFF, states=OFF, gaussians=Priors(12, 20, 10))  # a mixture of two is too broad


def with_own_training(
    target: Target,
    adapted: AcousticModel,
    speech: Speech,
    assembly: Assembly,
    adaptation: Adaptation,
    *,
    fit_transform: bool,
) -> tuple[AcousticModel, Speech]:
    """From an adapted model and the speech aligned with it. `fit_transform` lets its LDA matrix change."""
    fit_transform = fit_transform and adapted.front_end.transform is not None
    triphones = adapted.tying.context_dependent
    plan = Plan("tri", most_gaussians=max(assembly.max_gaussians, Assembly.max_gaussians))  # more would be merged away
    if fit_transform and triphones and speech.minutes >= OWN_LDA_MINUTES:
        deltas = replace(adapted.front_end, delta_order=2, splice=(0, 0), transform=None)
        flat = replace(flat_model(target.units, target.topologies, deltas, speech), ipa=target.ipa)
        own, own_speech = train_model(flat, speech, replace(plan, lda=True), flat=True)
        adapted = cross_on_paths(adapted, own.front_end, speech)
        adapted = adapted_to(adapted, gather(adapted, own_speech.changed(partial(retie, adapted))), adaptation)
    else:
        if fit_transform:
            adapted = with_fitted_transform(adapted, speech, TRANSFORM_PRIOR_COUNT)
            adapted, speech = adapt_model(adapted, speech, replace(adaptation, iterations=1))
        if not triphones:  # monophones have so few states that adaptation is as good as training
            return adapted, speech
        own = train_model(adapted, speech, plan, flat=False)[0]

    share = min(speech.minutes / (speech.minutes + EQUAL_MINUTES), MOST_OWN_SHARE)
    both, shares = Sources({"adapted": adapted, "own": own}), {"adapted": 1 - share, "own": share}
    ours = np.array([place.phone if place.speech else target.units.silence for place in target.places])
    same = (ours[:, None] == [place.phone for place in both.places]) * overlaps(target.places, both.places)
    model = assemble_model(target, both, same * [shares[place.source] for place in both.places], assembly)
    return adapt_model(model, speech, SHARPENING)
