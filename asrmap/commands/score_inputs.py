"""What `score` and `calibrate` have in common."""

import logging
from dataclasses import replace
from pathlib import Path

from asrmap.corpus.corpus import Corpus, Failure
from asrmap.errors import InputError, some
from asrmap.formats.ratings import read_ratings
from asrmap.hmm.model import AcousticModel
from asrmap.scoring.ratings import Rating
from asrmap.training.spoken import Shard, load_shard
from asrmap.training.transcripts import Transcripts

logger = logging.getLogger(__name__)


def load_recordings(model: AcousticModel, work: tuple[Corpus, Transcripts | None]) -> tuple[Shard, list[Failure]]:
    """Analyse a shard. A text with nothing to pronounce is a failure."""
    shard, failures = load_shard(model.front_end, work, allow_silent=True)
    usable = []
    for item in shard:
        if any(set(word[0].phones) - model.units.non_speech for word in item.variants):
            usable.append(item)
        else:
            failures.append(Failure(item.id, "has no word with a pronunciation in the lexicon"))
    return usable, failures


def ratings_for(path: str | Path, corpus: Corpus, transcripts: Transcripts) -> tuple[dict[str, Rating], Corpus]:
    """The ratings, with one for each word of the text, and the part of the corpus that has them."""
    ratings = read_ratings(Path(path))
    rated = tuple(utterance for utterance in corpus if utterance.id in ratings)
    if not rated:
        ids = some((utterance.id for utterance in corpus), 3)
        raise InputError(path, f"rates none of the corpus's utterances; give it their ids, such as {ids}")
    if unrated := [utterance.id for utterance in corpus if utterance.id not in ratings]:
        logger.warning("%d utterances have no rating: %s.", len(unrated), some(unrated))
    words = {utterance.id: transcripts.words.get(utterance.id, []) for utterance in rated}
    if uneven := [name for name, said in words.items() if said and len(ratings[name].words) not in (0, len(said))]:
        logger.warning("The rated words are not those of the text in %s; they are paired by spelling.", some(uneven))
    ratings = {name: ratings[name].of_words(said) for name, said in words.items()}
    failures = tuple(failure for failure in corpus.failures if failure.id in ratings)
    return ratings, replace(corpus, utterances=rated, failures=failures)
