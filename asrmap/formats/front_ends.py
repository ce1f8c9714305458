"""`--front-end`: the features that a new model is to run on."""

from pathlib import Path

from asrmap.formats.htk.config import read_analysis
from asrmap.formats.kaldi.options import read_kaldi_analysis
from asrmap.formats.models import BUILTIN, read_model
from asrmap.formats.text import numbered_lines
from asrmap.signal.front_end import FrontEnd
from asrmap.training.crossing import Wanted


def read_wanted_front_end(spec: str | Path) -> Wanted:
    """From a model or an HTK config, which fix everything, or from Kaldi's mfcc.conf, which fixes the analysis."""
    path = Path(spec)
    if str(spec).startswith(BUILTIN) or path.is_dir() or path.suffix in (".zip", ".mdl"):
        return Wanted(read_model(spec).front_end, whole=True)
    if all(line.startswith(("--", "#")) for _, line in numbered_lines(path)):
        return Wanted(FrontEnd(read_kaldi_analysis(path), "mean"), whole=False)
    return Wanted(FrontEnd(read_analysis(path)), whole=True)
