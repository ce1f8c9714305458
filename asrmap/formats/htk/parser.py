"""The HMM definition language (The HTK Book, "HMM Definition Files")."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from asrmap.arrays import Floats
from asrmap.formats.htk.definitions import Definitions, Gaussian, PhysicalHmm, State, Values
from asrmap.formats.htk.scanner import END, Scanner
from asrmap.signal.htk_kinds import BASE_KINDS, ParameterKind

log = logging.getLogger(__name__)

MAX_STREAMS = 4  # as in HTK
MAX_STEPS = 254
MAX_MEAN_VALUES = 100_000_000  # over all states, with shared Gaussians counted at each use
MAX_GAUSSIANS = 10_000_000  # likewise

_VECTORS = {"~u": "MEAN", "~v": "VARIANCE", "~w": "SWEIGHTS", "~d": "DURATION"}
_PRECISIONS = {"~i": "INVCOVAR", "~c": "LLTCOVAR", "~x": "XFORM"}
_SPREAD_MACROS = {"~v": "~v", "VARIANCE": "~v"} | {
    key: macro for macro, tag in _PRECISIONS.items() for key in (macro, tag)
}
_DURATION_KINDS = ("NULLD", "POISSOND", "GAMMAD", "RELD", "GEND")
_COVARIANCE_KINDS = ("DIAGC", "INVDIAGC", "FULLC", "LLTC", "XFORMC")
_UNSUPPORTED = {
    "DPROB": "discrete output distributions",
    **dict.fromkeys(("INPUTXFORM", "~j"), "an input transform"),
    **dict.fromkeys(("PARENTXFORM", "PROJSIZE", "~a"), "a semi-tied or adaptation transform"),
}


def parse_definitions(files: Iterable[tuple[Path, bytes]]) -> Definitions:
    """Read files in order; each may use the macros of those before it."""
    parser = _Parser()
    with np.errstate(all="ignore"):  # numbers that are not finite are refused by name
        for path, data in files:
            parser.read(Scanner(data, path))
    return parser.found


class _Parser:
    """Each method starts at the first token of its structure and leaves the scanner at the token after it."""

    scanner: Scanner

    def __init__(self) -> None:
        self.found = Definitions()
        self.mean_values = self.gaussian_count = 0
        self.codebooks: dict[tuple[int, str, int], list[Gaussian]] = {}
        self.bodies: dict[str, Callable[[], Any]] = {
            **{macro: lambda tag=tag: self.vector(tag) for macro, tag in _VECTORS.items()},
            **dict.fromkeys(_PRECISIONS, self.precision),
            "~m": self.gaussian,
            "~s": self.state,
            "~t": self.transitions,
        }

    def read(self, scanner: Scanner) -> None:
        self.scanner = scanner
        while (token := scanner.token) != END:
            self.refuse_unsupported()
            if token == "~o":
                scanner.advance()
                self.options()
            elif token in ("~r", "~b"):
                log.warning("%s: the regression classes %s are left out of the model", scanner.path, scanner.name())
                scanner.skip_macro()
            elif token == "BEGINHMM":
                self.define("~h", scanner.path.name)
            elif token == "~h" or token in self.bodies:
                name = scanner.name()
                scanner.advance()
                self.define(token, name)
            else:
                scanner.unexpected("a macro such as ~h")

    def define(self, macro: str, name: str) -> None:
        found = self.found
        if name in found.hmms if macro == "~h" else (macro, name) in found.macros and not name.startswith("varFloor"):
            self.scanner.fail(f'{macro} "{name}" is defined twice; if the folder holds several models, name one file')
        if macro == "~h" and not name:
            self.scanner.fail("an HMM has an empty name; give it one")
        if macro == "~h":
            found.hmms[name] = self.hmm()
        else:
            found.macros[macro, name] = defined = self.bodies[macro]()
            defined.macro = name

    def shared_or_own(self, macro: str) -> Any:
        scanner = self.scanner
        if scanner.token != macro:
            return self.bodies[macro]()
        shared = self.look_up(macro, scanner.name())
        scanner.advance()
        return shared

    def look_up(self, macro: str, name: str) -> Any:
        if (macro, name) not in self.found.macros:
            self.scanner.fail(f'{macro} "{name}" is not defined before its use; put its `macros` file beside this one')
        return self.found.macros[macro, name]

    def optional(self, macro: str) -> Values | None:
        return self.shared_or_own(macro) if self.scanner.token in (macro, _VECTORS[macro]) else None

    def refuse_unsupported(self) -> None:
        if feature := _UNSUPPORTED.get(self.scanner.token):
            self.scanner.fail(f"the model has {feature} ({self.scanner.token}), which asrmap cannot hold")

    def options(self) -> int:
        """Take in global options. Returns <NUMSTATES>, or 0."""
        scanner, found, size = self.scanner, self.found, 0
        while True:
            token = scanner.token
            if token == "NUMSTATES":
                size = scanner.integer(MAX_STEPS + 2)
            elif token == "VECSIZE":
                self.settle("vector_size", scanner.integer())
            elif token == "STREAMINFO":
                self.settle("widths", tuple(scanner.integer() for _ in range(scanner.integer(MAX_STREAMS))))
            elif token == "HMMSETID":
                found.set_id = scanner.name()
            elif token in _DURATION_KINDS:
                found.duration_kind = token
            elif token.partition("_")[0] in BASE_KINDS:
                try:
                    self.settle("kind", str(ParameterKind.parse(token).in_memory()))
                except ValueError as error:
                    scanner.fail(str(error))
            elif token not in _COVARIANCE_KINDS:
                self.refuse_unsupported()
                return size
            scanner.advance()

    def settle(self, option: str, value: object) -> None:
        if (earlier := getattr(self.found, option)) and earlier != value:
            self.scanner.fail(f"the {option.replace('_', ' ')} is {value} here and {earlier} earlier in the model")
        setattr(self.found, option, value)

    def hmm(self) -> PhysicalHmm:
        scanner = self.scanner
        scanner.expect("BEGINHMM")
        scanner.advance()
        size = self.options()
        scanner.expect("STATE")
        if size < 3:
            scanner.fail("an HMM needs <NUMSTATES> of at least 3")
        states = {}
        while scanner.token == "STATE":
            number = scanner.integer(size - 1)
            scanner.advance()
            states[number] = self.shared_or_own("~s")
        transitions = self.shared_or_own("~t")
        duration = self.optional("~d")
        scanner.expect("ENDHMM")
        if sorted(states) != list(range(2, size)) or len(transitions.numbers) != size:
            scanner.fail(f"an HMM of {size} states needs states 2 to {size - 1} and a <TRANSP> of size {size}")
        scanner.advance()
        return PhysicalHmm([states[number] for number in range(2, size)], transitions, duration)

    def state(self) -> State:
        scanner, found = self.scanner, self.found
        count = len(found.widths) or 1
        sizes = [1] * count
        if scanner.token == "NUMMIXES":
            sizes = [scanner.integer() for _ in sizes]
            scanner.advance()
        weights = self.optional("~w")
        mixtures: dict[int, tuple[Floats, list[Gaussian]]] = {}
        while not mixtures or scanner.token == "STREAM":
            stream = 0
            if scanner.token == "STREAM":
                stream = scanner.integer(count) - 1
                scanner.advance()
            mixtures[stream] = self.mixture(stream, sizes[stream])
        if len(mixtures) != count:
            scanner.unexpected(f"<STREAM>, as the model has {count}")
        if weights and len(weights.numbers) != count:
            scanner.fail(f"a state has {len(weights.numbers)} stream weights for {count} streams")
        found.states.append(State([mixtures[stream] for stream in range(count)], weights, self.optional("~d")))
        return found.states[-1]

    def mixture(self, stream: int, size: int) -> tuple[Floats, list[Gaussian]]:
        scanner, found = self.scanner, self.found
        self.refuse_unsupported()
        if tied := scanner.token == "TMIX":
            found.tied_prefixes[stream] = prefix = scanner.name()
            if (key := (stream, prefix, size)) not in self.codebooks:
                self.codebooks[key] = self.fitting(
                    [self.look_up("~m", f"{prefix}{n + 1}") for n in range(size)], stream
                )
            gaussians = self.codebooks[key]
            weights = scanner.tied_weights(size)
            scanner.advance()
        elif scanner.token == "MIXTURE":
            components = {}
            while scanner.token == "MIXTURE":
                number, weight = scanner.integer(size), scanner.floats(1)[0]
                scanner.advance()
                components[number] = weight, self.shared_or_own("~m")
            kept = [components[number] for number in sorted(components) if components[number][0] != 0]
            weights, gaussians = np.array([weight for weight, _ in kept]), [gaussian for _, gaussian in kept]
        else:
            weights, gaussians = np.ones(1), [self.shared_or_own("~m")]
        if scanner.token == END:
            scanner.unexpected("the rest of the model")
        if not (abs(weights.sum() - 1) <= 0.01 and weights.min() >= 0):
            scanner.fail(f"the mixture weights before this point add up to {weights.sum():.4g}, not 1")
        if not tied:
            self.fitting(gaussians, stream)
        self.gaussian_count += len(gaussians)
        self.mean_values += found.widths[stream] * len(gaussians)
        if self.mean_values > MAX_MEAN_VALUES or self.gaussian_count > MAX_GAUSSIANS:
            scanner.fail(f"the states pass the limit of {MAX_GAUSSIANS:,} Gaussians or {MAX_MEAN_VALUES:,} mean values")
        return weights, gaussians

    def fitting(self, gaussians: list[Gaussian], stream: int) -> list[Gaussian]:
        """Check their width. If the model states none, the first Gaussian sets it."""
        found = self.found
        if not found.widths:
            found.widths = (found.vector_size or len(gaussians[0].mean.numbers),)
        width = found.widths[stream]
        if any(len(one.mean.numbers) != width or len(one.spread.numbers) != width for one in gaussians):
            self.scanner.fail(f"a Gaussian before this point does not have the {width} dimensions of its stream")
        return gaussians

    def gaussian(self) -> Gaussian:
        scanner = self.scanner
        if scanner.token == "RCLASS":
            scanner.integer(least=0)
            scanner.advance()
        mean = self.shared_or_own("~u")
        spread = self.shared_or_own(_SPREAD_MACROS.get(scanner.token, "~v"))
        if scanner.token == "GCONST":  # not kept: it follows from the variances, and real files have wrong ones
            scanner.floats(1)
            scanner.advance()
        return Gaussian(mean, spread)

    def vector(self, tag: str) -> Values:
        scanner = self.scanner
        scanner.expect(tag)
        numbers = scanner.floats(scanner.integer())
        scanner.advance()
        return Values(numbers)

    def precision(self) -> Values:
        scanner = self.scanner
        scanner.expect(*_PRECISIONS.values())
        size = scanner.integer()
        if scanner.token == "XFORM":
            matrix = scanner.floats(size * scanner.integer()).reshape(size, -1)
        else:
            triangle = scanner.floats(size * (size + 1) // 2)
            matrix = np.zeros((size, size))
            matrix[np.triu_indices(size)] = triangle
        if matrix.shape[1] != size:
            scanner.fail("the model has a projecting <XFORM> in place of a covariance, which asrmap cannot hold")
        matrix = matrix + np.triu(matrix, 1).T if scanner.token == "INVCOVAR" else matrix.T @ matrix
        scanner.advance()
        return Values(matrix)

    def transitions(self) -> Values:
        scanner = self.scanner
        scanner.expect("TRANSP")
        size = scanner.integer(MAX_STEPS + 2)
        matrix = scanner.floats(size * size).reshape(size, size)
        matrix[-1] = 0
        if not ((abs(matrix[:-1].sum(axis=1) - 1) <= 0.01).all() and matrix.min() >= 0):
            scanner.fail("a row of the transition matrix before this point does not add up to 1")
        scanner.advance()
        return Values(matrix)
