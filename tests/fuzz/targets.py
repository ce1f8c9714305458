"""What is fuzzed: for each parser, a function that reads some bytes, and small synthetic files to start from."""

import gzip
import io

import numpy as np
from scipy.io import savemat

from asrmap.formats.ema import read_track
from asrmap.formats.ema.channels import EmaOptions
from asrmap.formats.htk.model import read_htk_model, write_htk_model
from asrmap.formats.kaldi.model import read_mdl, write_mdl
from asrmap.formats.lexicons import read_lexicon
from tests.formats.kaldi.random_models import random_model

NEXT_FILE = b"\n=====\n"

MMF = b"""~o <HMMSetId> x <VecSize> 2<nullD><USER>
~v "v" <Variance> 2 1.0 4.0
~t "t" <TransP> 3 0 1 0 0 .5 .5 0 0 0
~m "m1" <Mean> 2 0 1 <InvCovar> 2 2 0.5 2
~s "s" <NumMixes> 2 <Mixture> 2 0.75 <Mean> 2 1 2 ~v "v" <GConst> 9 <Mixture> 1 0.25 ~m "m1"
~h "a" <BeginHMM> <NumStates> 3 <State> 2 ~s "s" ~t "t" <EndHMM>
~h "a-b+a" <BeginHMM> <NumStates> 4 <State> 2 ~s "s" <State> 3 <Mean> 2 0 0 <LLTCovar> 2 1 0 1
<TransP> 4 0 .9 0 .1 0 .5 .5 0 0 0 .5 .5 0 0 0 0 <EndHMM>
"""
STREAMS = b"""~o <StreamInfo> 2 1 1 <VecSize> 2 <MFCC_E> <DiagC>
~u "u" <Mean> 1 0
~m "m1" ~u "u" <Variance> 1 1
~m "m2" <Mean> 1 1 <Xform> 1 1 2
~r "r" <RegTree> 1 <TNode> 1 1
~h "\\303\\251" <BeginHMM> <NumStates> 3 <State> 2 <NumMixes> 2 1 <SWeights> 2 1 1
<Stream> 1 <TMix> m 0.5*2 <Stream> 2 ~m "m2" <Duration> 1 3
<TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>
"""
MDL = b"""<TransitionModel> <Topology>
<TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State>
<State> 1 </State> </TopologyEntry> </Topology>
<Triples> 2
1 0 0
2 0 1
</Triples> <LogProbs> [ 0 -0.28768 -1.38629 -0.28768 -1.38629 ] </LogProbs> </TransitionModel>
<DIMENSION> 2 <NUMPDFS> 2
<DiagGMM> <GCONSTS> [ -1 ] <WEIGHTS> [ 1 ] <MEANS_INVVARS> [ 0 1 ] <INV_VARS> [ 1 2 ] </DiagGMM>
<DiagGMM> <WEIGHTS> [ 0.5 0.5 ] <MEANS_INVVARS> [ 0 1
1 0 ] <INV_VARS> [ 1 2
2 1 ] </DiagGMM>
"""
TREE = b"ContextDependency 3 1 ToPdf TE 1 3 ( NULL TE -1 1 ( CE 0 ) SE 0 [ 1 2 ] { CE 1 CE 1 } ) EndContextDependency\n"
LEXICONS = [
    ";;; # CMUdict  --  Major Version: 0.07\nA  AH0\nA(1)  EY1\n#HASH  HH AE1 SH # remark\n",
    "cat\t0.9\t0.1\t1.0\t1.2\tk æ t\ndog\t1\t0,5\t1\t1\td ɒ ɡ\n",
    '\\\'EM [them] 0.5 ah m sp\n"\\303\\251" [] e sp\n',
    'sep=;\nMy words\nIPA;Word;probability\n"k a";"ice cream";0,5\nb;bee;1\n',
    "Ab, a b\nba, b a\nabba, a b b a\nb, b\n",
    "ab ab a_B b_E\nb b b_S\n",
]
EMA_TABLES = [
    "time,tt_x,tt_y\nms,cm,mm\n0,0.15,2\n10,,3\n",
    'Take 4\r\nTime (s);"TT X [cm]";TT Y;note\r\n0;1,5;2;hello\r\n0,01;NA;3\r\n',
    "Wav Time\tSensor 1 Id\tSensor 1 Status\tX\tY\tZ\n0\t1\tOK\t1\t2\t3\n0.01\t1\tOK\t1\t2\t3\n",
    "2 7 real\n1 2 3 4 5 6 7\n1 2 3 4 5 6 7\n",
    f"0 1{' 5' * 20}\n0.002 1{' 6' * 20}\n",
]
EST = "EST_File Track\nDataType {}\nNumFrames 2\nByteOrder 01\nNumChannels 2\nBreaksPresent true\nUnits mm\n"
EST += "Channel_0 tt_x\nChannel_1 tt_y\nEST_Header_End\n"


def saved(data, folder, *names):
    """The first of the files that `data` holds."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    for name, content in zip(names, data.split(NEXT_FILE, len(names) - 1), strict=False):
        (folder / name).write_bytes(content)
    return folder / names[0]


def mmf_seeds(folder):
    for text in MMF, STREAMS:
        yield text
        write_htk_model(read_htk_model(saved(text, folder, "hmmdefs")), folder / "binary", binary=True)
        yield b"".join((folder / "binary" / name).read_bytes() for name in ("macros", "hmmdefs"))
    yield gzip.compress(MMF, mtime=0)
    yield MMF + NEXT_FILE + b"a\na-b+a\nb-a a\nb a\n"


def kaldi_seeds(folder):
    yield MDL
    yield MDL + NEXT_FILE + TREE
    for model in read_mdl(saved(MDL + NEXT_FILE + TREE, folder, "final.mdl", "tree"))[0], random_model(2):
        write_mdl(model, folder)
        yield NEXT_FILE.join((folder / name).read_bytes() for name in ("final.mdl", "tree"))


def lexicon_seeds(_):
    yield from (text.encode() for text in LEXICONS)
    yield LEXICONS[1].encode("utf-16")
    yield gzip.compress(LEXICONS[0].encode(), mtime=0)


def ema_seeds(_):
    yield from (text.encode() for text in EMA_TABLES)
    yield (EST.format("ascii") + "0 1 2 3\n0.01 1 2 3\n").encode()
    yield EST.format("binary").encode() + np.array([0, 1, 2, 3, 0.01, 1, 2, 3], "<f4").tobytes()
    header = b"AG50xDATA_V002\n00000080\nNumberOfChannels=1\nSamplingFrequencyHz=250\n"
    yield header.ljust(80, b"\0") + np.arange(14, dtype="<f4").tobytes()
    elements = [("AUDIO", 16000, np.zeros(4)), ("TT", 100, np.ones((2, 3)))]
    for compressed in False, True:
        variables = {"take": np.array(elements, [("NAME", "O"), ("SRATE", "O"), ("SIGNAL", "O")])}
        savemat(file := io.BytesIO(), variables, do_compression=compressed)
        yield file.getvalue()


READERS = {
    "mmf": lambda data, folder: read_htk_model(saved(data, folder, "hmmdefs", "hmmlist")),
    "kaldi": lambda data, folder: read_mdl(saved(data, folder, "final.mdl", "tree")),
    "lexicon": lambda data, folder: list(read_lexicon(saved(data, folder, "lexicon.txt")).pairs()),
    "ema": lambda data, folder: read_track(saved(data, folder, "take.ema"), EmaOptions(rate=200)),
}
SEEDS = {"mmf": mmf_seeds, "kaldi": kaldi_seeds, "lexicon": lexicon_seeds, "ema": ema_seeds}
