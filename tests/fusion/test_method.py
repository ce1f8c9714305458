"""The method, on planted models and on speech that is sampled from them."""

from dataclasses import replace

import numpy as np
import pytest

from asrmap.corpus.corpus import Corpus, Utterance
from asrmap.errors import UsageError
from asrmap.fusion.classes import Settings, Verdict
from asrmap.fusion.comparison import Distances, hmm_of, phone_distances, score_measure, shared_phones
from asrmap.fusion.lexicon import joint_lexicon
from asrmap.fusion.merging import Accents
from asrmap.fusion.substitution import Contest
from asrmap.gmm.mixture import Mixture, MixtureBank
from asrmap.hmm.model import AcousticModel
from asrmap.hmm.topology import Hmm, Topology
from asrmap.hmm.tying import TreeTying
from asrmap.hmm.units import Units
from asrmap.phonetics.lexicon import Lexicon, Pronunciation
from asrmap.signal.front_end import FrontEnd
from tests.models import random_model

AXES = 6 * np.eye(7)
TABLE_1 = {
    25: "ow", 35: "ia oh uh ae", 40: "eh dh aa", 45: "aw er ua b", 50: "ih ax d l th", 55: "ay uw ao ey t ea",
    60: "v p", 65: "jh g n ah z r", 70: "k m zh w", 75: "ng iy ch f", 80: "oy hh", 85: "sh y s",
}  # fmt: skip


def planted(centres, steps=3):
    """Each phone's states lie at its centre, and climb along the last axis."""
    centres = {"sil": -AXES[0] - AXES[1], "spn": -AXES[2]} | centres
    states = [
        Mixture(np.full(2, 0.5), centre + AXES[6] * (step + 0.5) / steps + [[-0.1], [0.1]], np.ones((2, 7)))
        for centre in centres.values()
        for step in range(steps)
    ]
    shape = Topology.left_to_right(steps)
    hmms = [Hmm(shape, tuple(range(first, first + steps))) for first in range(0, len(states), steps)]
    units = Units.for_phones(list(centres)[2:])
    return AcousticModel(units, TreeTying.monophone([None, *hmms]), (MixtureBank.of(states),), FrontEnd())


class Sampled:
    def __init__(self, model, phones, rng):
        means = [model.bank[state].means.mean(axis=0) for phone in phones for state in hmm_of(model, phone).states]
        self.frames = rng.normal(np.repeat(means, 3, axis=0)).astype(np.float32)

    def read(self):
        return self.frames


def lexicon_of(*lines):
    return Lexicon.of((line.split()[0], Pronunciation(tuple(line.split()[1:]))) for line in lines)


def contest_of(base, other, spoken):
    rng, said = np.random.default_rng(0), [*spoken, "sil"] * 4
    text = " ".join(phone for phone in said if phone != "sil")
    corpus = Corpus(tuple(Utterance(f"u{n:02}", "s", text, features=Sampled(other, said, rng)) for n in range(40)))
    return Contest.of(Accents(base, other), corpus, lexicon_of(*(f"{phone} {phone}" for phone in spoken)))


def states_of(model, phone):
    return [model.bank[state] for state in hmm_of(model, phone).states]


def verdict(phone, kind, **becomes):
    return Verdict(phone, kind, 100, {}, {}, becomes)


def test_table_1_gives_the_classes_of_the_paper():
    classes = {"isolated": [], "alternative": [], "fused": []}
    for start, phones in TABLE_1.items():
        classes[Settings().class_of((start + 2.5) / 100)] += phones.split()
    assert [len(phones) for phones in classes.values()] == [5, 9, 30]
    assert classes["isolated"] == ["ow", "ia", "oh", "uh", "ae"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [({}, "ab"), ({"maxnum": 9}, "abc"), ({"maxnum": 9, "miniconf": 0.2}, "ab"), ({"miniconf": 0.05}, "a")],
)
def test_clipping_of_candidates(options, kept):
    assert Settings(**options).clipped({"a": 0.5, "b": 0.4, "c": 0.1, "d": 0.0}) == list(kept)


@pytest.mark.parametrize("options", [{"low": 40}, {"low": 0.8}, {"base_weight": float("nan")}, {"maxnum": 0}])
def test_settings_out_of_range(options):
    with pytest.raises(UsageError, match=next(iter(options)).replace("_", "-")):
        Settings(**options)


@pytest.mark.parametrize("steps", [3, 2, 5])
def test_identical_near_and_distant_phones_land_in_their_classes(steps):
    base = planted(dict(zip("abcde", AXES, strict=False)))
    # The names clash, and mean other sounds. The distant phone is equally far from all.
    centres = {"b": AXES[0], "a": (AXES[1] + AXES[2]) / 2, "c": 2 * AXES[5], "unsaid": AXES[3]}
    contest = contest_of(base, planted(centres, steps), ["b", "c", "a"])
    same, near, distant, unsaid = verdicts = contest.verdicts(Settings())
    assert (same.kind, same.becomes, same.occurrences) == ("alternative", {"a": 1.0}, 160)
    assert (near.kind, near.becomes) == ("fused", pytest.approx({"b": 0.5, "c": 0.5}, abs=0.12))
    assert (distant.kind, distant.becomes, unsaid.kind, unsaid.occurrences) == ("isolated", {}, "isolated", 0)
    assert sum(distant.probabilities.values()) == pytest.approx(1)
    fused = contest.accents.fused(verdicts, Settings())
    assert fused.units.speech_phones == [*"abcde", "c_other", "unsaid_other"]
    assert [len(states_of(fused, phone)) for phone in ("b", "c_other")] == [3, steps]


def test_the_second_alignment_shares_out_the_wins_of_clipped_candidates():
    base = planted(dict(zip("abc", AXES, strict=False)))
    (found,) = contest_of(base, planted({"x": AXES[:3].mean(axis=0)}), ["x"]).verdicts(Settings(low=0.2))
    assert min(found.probabilities.values()) > 0.2
    assert set(found.becomes) == set(list(found.probabilities)[:2])
    assert all(share > found.probabilities[phone] + 0.05 for phone, share in found.becomes.items())


def test_stresses_of_one_vowel_do_not_split_its_wins():
    base = planted({f"AA{n}": AXES[0] + 0.05 * AXES[n + 3] for n in range(3)} | {"IY1": AXES[1], "S": AXES[2]})
    found, _ = contest_of(base, planted({"aa": AXES[0], "s": AXES[2]}), ["aa", "s"]).verdicts(Settings())
    assert (found.kind, len(found.probabilities)) == ("alternative", 3)


@pytest.fixture
def accents():
    return Accents(*(random_model(np.random.default_rng(seed), triphone=False) for seed in (1, 2)))


def test_lambda_gives_the_pure_states_at_its_ends(accents):
    for weight, pure in (1, states_of(accents.base, "a")), (0, states_of(accents.other, "b")):
        fused = accents.fused([verdict("b", "fused", a=0.6, c=0.4)], Settings(base_weight=weight))
        for found, expected in zip(states_of(fused, "a"), pure, strict=True):
            for name in ("weights", "means", "covariances"):
                np.testing.assert_allclose(getattr(found, name), getattr(expected, name))


def test_phones_that_join_one_share_by_their_probabilities(accents):
    verdicts = [
        verdict("a", "fused", a=0.6, b=0.4),
        verdict("b", "fused", c=0.8, a=0.2),
        verdict("c", "alternative", a=1),
    ]
    fused = accents.fused(verdicts, Settings(base_weight=0.2, max_gaussians=99))
    parts = [states_of(model, phone)[1] for model, phone in ((accents.base, "a"), *((accents.other, p) for p in "ab"))]
    np.testing.assert_allclose(states_of(fused, "a")[1].weights, Mixture.union(parts, [0.2, 0.6, 0.2]).weights)


@pytest.mark.parametrize("clip", ["heaviest", "merge"])
@pytest.mark.parametrize("most", [1, 6])
def test_clipped_weights_sum_to_one(accents, clip, most):
    verdicts = [verdict("a", "fused", a=0.6, b=0.4), verdict("b", "fused", a=1), verdict("c", "isolated")]
    bank = accents.fused(verdicts, Settings(clip=clip, max_gaussians=most)).bank
    np.testing.assert_allclose(bank.totals(bank.components.weights), 1)
    assert bank.sizes.max() == most


def test_the_mixed_model_has_everything_under_distinct_names(accents):
    base = replace(accents.base, units=Units.for_phones(["a", "a_other", "b"]))
    mixed = Accents(base, accents.other).mixed
    assert mixed.units.phones == ["sil", "spn", "a", "a_other", "b", "a_other_other", "b_other", "c_other"]
    assert mixed.gaussian_count == base.gaussian_count + accents.other.gaussian_count
    np.testing.assert_array_equal(states_of(mixed, "b_other")[1].means, states_of(accents.other, "b")[1].means)


def test_the_lexicon_is_rewritten_in_the_case_of_the_base():
    base, other = lexicon_of("cot K AA T"), lexicon_of("COT k oh t", "TOT t oh t")
    names = {phone: f"{phone}_uk" for phone in other.phones}
    verdicts = [verdict("k", "fused", K=0.9, G=0.1), verdict("oh", "isolated"), verdict("t", "fused", T=0.6, D=0.4)]
    found = [" ".join([word, *said.phones]) for word, said in joint_lexicon(base, other, names, verdicts, 2).pairs()]
    assert found == ["cot K AA T", "cot K oh_uk T", "cot K oh_uk D", "tot T oh_uk T", "tot D oh_uk T"]


def test_hmm_distance_is_the_mean_over_states_that_overlap():
    def climbing(*means):
        model = planted({"a": AXES[0]}, len(means))
        values = np.repeat(np.tile(means, 3), 2)[:, None] * np.eye(7)[0]
        return model.with_bank(model.bank.with_components(means=values))

    assert phone_distances(climbing(0, 1, 2), climbing(1, 3, 8), "euclidean")[0].values.item() == pytest.approx(3)
    found = phone_distances(climbing(0, 1, 2), climbing(0, 6), "euclidean")[0].values.item()
    assert found == pytest.approx(0 / 3 + 1 / 6 + 5 / 6 + 4 / 3)


def test_equation_2():
    table = Distances("euclidean", ["a", "b", "z"], ["a", "b", "c"], np.array([[1, 4, 5], [6, 3, 2], [1, 1, 1.0]]))
    assert score_measure(table, {"a": "a", "b": "b"})[1:] == (pytest.approx(1 + 3 / 4 - 1 / 2), 1)


def test_shared_phones_of_cmudict_and_beep():
    rng = np.random.default_rng(0)
    american, british = (random_model(rng, names.split()) for names in ("AA AH IY Y R", "aa oh ah ax ia iy y"))
    assert shared_phones(american, british) == {"AA": "aa", "AH": "ah", "IY": "iy", "Y": "y"}


def test_speech_that_is_too_fast_for_the_base_is_named(caplog):
    contest = contest_of(planted({"a": AXES[0]}, 9), planted({"x": AXES[0]}, 2), ["x"])
    (found,) = contest.verdicts(Settings())
    assert found.kind == "isolated"
    assert "too few frames for the base's longer HMMs: u00" in caplog.text
