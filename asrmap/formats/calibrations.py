"""Calibrations of pronunciation scores: an archive with the model's fingerprint, phone norms and three regressions."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from asrmap.errors import InputError
from asrmap.formats.archive import read_archive, write_archive
from asrmap.formats.builtin import FOLDER
from asrmap.hmm.model import AcousticModel
from asrmap.scoring.calibration import Calibration, fingerprint_of
from asrmap.scoring.features import Norms, Rows
from asrmap.scoring.regression import Regressor

KIND, VERSION = "score calibration", 1


def write_calibration(path: Path, calibration: Calibration) -> None:
    parts = {"norms": calibration.norms, **dict(zip(Rows._fields, calibration.regressors, strict=True))}
    arrays = {f"{part}.{name}": array for part, held in parts.items() for name, array in vars(held).items()}
    write_archive(path, KIND, VERSION, {"model": calibration.fingerprint}, arrays)


def read_calibration(path: Path, model: AcousticModel) -> Calibration:
    """A calibration that was fitted for this model."""
    header, arrays = read_archive(path, KIND, VERSION)
    try:
        calibration = Calibration(
            header["model"],
            Norms(*(arrays[f"norms.{field.name}"] for field in fields(Norms))),
            tuple(Regressor(*(arrays[f"{part}.{field.name}"] for field in fields(Regressor))) for part in Rows._fields),
        )
        whole = all(np.isfinite(array).all() for array in arrays.values())
    except (KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(path, "is damaged; make it again with `asrmap calibrate`")
    if calibration.fingerprint != fingerprint_of(model):
        raise InputError(path, "was fitted for another model; fit one for this model with `asrmap calibrate`")
    return calibration


def builtin_calibration(model: AcousticModel) -> Calibration | None:
    """The calibration that comes with asrmap for this model, if there is one."""
    fingerprint = fingerprint_of(model)
    paths = sorted(FOLDER.glob("*.calibration"))
    found = (read_calibration(p, model) for p in paths if read_archive(p, KIND, VERSION)[0]["model"] == fingerprint)
    return next(found, None)
