"""Where a data directory's features came from: steps/make_mfcc.sh and its like leave their options in `conf/`."""

from dataclasses import dataclass, replace
from pathlib import Path

from asrmap.errors import InputError
from asrmap.formats.kaldi.options import read_kaldi_analysis
from asrmap.signal.front_end import Analysis, FrontEnd
from asrmap.signal.kaldi_features import KaldiAnalysis


@dataclass(frozen=True)
class Origin:
    """The configuration files in a data directory. There are several if its features were made more than once."""

    configs: tuple[tuple[str, KaldiAnalysis], ...]

    def require(self, analysis: Analysis) -> None:
        """Refuse an analysis that none of the files describes. Pitch is not compared."""
        wanted = replace(analysis, pitch=None) if isinstance(analysis, KaldiAnalysis) else analysis
        if all(recorded != wanted for _, recorded in self.configs):
            path, recorded = self.configs[0]
            differences = "they are Kaldi's, and HTK's are needed"
            if isinstance(wanted, KaldiAnalysis):
                differences = "; ".join(FrontEnd(recorded).differences(FrontEnd(wanted)))
            problem = f"says that feats.scp holds other features than are needed ({differences})"
            raise InputError(path, f"{problem}; add wav.scp to the corpus, or make the features again")


def read_origin(folder: Path) -> Origin | None:
    paths = {kind: folder / "conf" / f"{kind}.conf" for kind in ("mfcc", "plp", "fbank")}
    configs = tuple((str(path), read_kaldi_analysis(path, kind)) for kind, path in paths.items() if path.is_file())
    return Origin(configs) if configs else None
