"""`--front-end`: the features that a new model is to run on."""

from dataclasses import replace
from pathlib import Path

from asrmap.formats.htk.config import read_analysis
from asrmap.formats.kaldi.options import read_front_end, read_kaldi_analysis
from asrmap.formats.models import BUILTIN, read_model
from asrmap.formats.text import numbered_lines
from asrmap.signal.front_end import FrontEnd
from asrmap.training.crossing import Wanted

_OPTION_FILES = {"mfcc.conf", "cmvn_opts", "delta_opts"}


def read_wanted_front_end(spec: str | Path) -> Wanted:
    """From a model or an HTK config, which fix everything, or from Kaldi's mfcc.conf, which fixes the analysis.

    A folder with mfcc.conf and no model adds what its `cmvn_opts` says, and fixes everything if it has `delta_opts`.
    """
    path = Path(spec)
    if (path / "mfcc.conf").is_file() and {file.name for file in path.iterdir()} <= _OPTION_FILES:
        front_end, whole = read_front_end(path), (path / "delta_opts").exists()
        return Wanted(front_end if whole else replace(front_end, delta_order=0), whole)
    if str(spec).startswith(BUILTIN) or path.is_dir() or path.suffix in (".zip", ".mdl"):
        return Wanted(read_model(spec).front_end, whole=True)
    if all(line.startswith(("--", "#")) for _, line in numbered_lines(path)):
        return Wanted(FrontEnd(read_kaldi_analysis(path), "mean"), whole=False)
    return Wanted(FrontEnd(read_analysis(path)), whole=True)
