"""The IPA chart as numbers: where and how each letter is made."""

from typing import NamedTuple


class Vowel(NamedTuple):
    """Height runs from open (0) to close (1), and backness from front (0) to back (1), as the formants place them."""

    height: float
    backness: float
    rounded: float


class Consonant(NamedTuple):
    manner: str
    place: float
    voiced: bool


VOWELS = {
    "i": Vowel(1, 0, 0), "y": Vowel(1, 0.15, 1), "ɨ": Vowel(0.92, 0.45, 0),
    "ʉ": Vowel(0.95, 0.55, 1), "ɯ": Vowel(0.92, 0.7, 0), "u": Vowel(1, 1, 1),
    "ɪ": Vowel(0.85, 0.14, 0), "ʏ": Vowel(0.85, 0.26, 1), "ʊ": Vowel(0.86, 0.87, 0.85),
    "e": Vowel(0.62, 0.08, 0), "ø": Vowel(0.63, 0.26, 1), "ɘ": Vowel(0.64, 0.48, 0),
    "ɵ": Vowel(0.64, 0.58, 0.8), "ɤ": Vowel(0.62, 0.72, 0), "o": Vowel(0.62, 1, 1),
    "ə": Vowel(0.5, 0.5, 0.1),
    "ɛ": Vowel(0.45, 0.14, 0), "œ": Vowel(0.45, 0.34, 0.9), "ɜ": Vowel(0.42, 0.5, 0),
    "ɞ": Vowel(0.42, 0.58, 0.8), "ʌ": Vowel(0.27, 0.66, 0), "ɔ": Vowel(0.44, 0.96, 0.9),
    "æ": Vowel(0.18, 0.24, 0), "ɐ": Vowel(0.19, 0.54, 0),
    "a": Vowel(0, 0.5, 0), "ɶ": Vowel(0.15, 0.42, 0.7), "ɑ": Vowel(0.02, 0.72, 0), "ɒ": Vowel(0.2, 0.92, 0.8),
}  # fmt: skip

# Places are spaced by how different they sound, not by centimetres.
PLACES = {
    "bilabial": 0, "labiodental": 0.12, "dental": 0.36, "alveolar": 0.46, "retroflex": 0.63, "postalveolar": 0.7,
    "alveolopalatal": 0.77, "palatal": 0.86, "velar": 1.08, "uvular": 1.2, "pharyngeal": 1.32, "glottal": 1.42,
}  # fmt: skip

# A row has a voiceless and a voiced letter for each place, in the order above.
_ROWS = {
    "stop":        "pb .. .. td ʈɖ .. .. cɟ kɡ qɢ ʡ. ʔ.",
    "implosive":   ".ɓ .. .. .ɗ .ᶑ .. .. .ʄ .ɠ .ʛ .. ..",
    "click":       "ʘ. .. ǀ. ǃ. .. ǁ. .. ǂ. .. .. .. ..",
    "nasal":       ".m .ɱ .. .n .ɳ .. .ȵ .ɲ .ŋ .ɴ .. ..",
    "trill":       ".ʙ .. .. .r .. .. .. .. .. .ʀ ʜʢ ..",
    "tap":         ".. .ⱱ .ɺ .ɾ .ɽ .. .. .. .. .. .. ..",
    "fricative":   "ɸβ fv θð .. .. .. .. çʝ xɣ χʁ ħʕ hɦ",
    "sibilant":    ".. .. .. sz ʂʐ ʃʒ ɕʑ .. .. .. .. ..",
    "lateral fricative": ".. .. .. ɬɮ ꞎ. .. .. .. .. .. .. ..",
    "approximant": "ʍw .ʋ .. .ɹ .ɻ .. .ɥ .j .ɰ .. .. ..",
    "lateral":     ".. .. .ɫ .l .ɭ .. .. .ʎ .ʟ .. .. ..",
}  # fmt: skip
CONSONANTS = {
    letter: Consonant(manner, place, bool(voiced))
    for manner, row in _ROWS.items()
    for place, pair in zip(PLACES.values(), row.split(), strict=True)
    for voiced, letter in enumerate(pair)
    if letter != "."
} | {"ɧ": Consonant("fricative", 1.0, False)}

FRICATIVE_MANNERS = ("fricative", "sibilant", "lateral fricative")

# The vowel that each approximant is a short form of.
VOWEL_OF_GLIDE = {"j": "i", "w": "u", "ʍ": "u", "ɥ": "y", "ɰ": "ɯ", "ɹ": "ə", "ɻ": "ə"}
