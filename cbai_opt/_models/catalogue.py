"""Which model describes which metrics. A new model is a folder, and one entry here."""

from .._metrics import Metric
from .asymptotic import AsymptoticModel, LargeSample
from .base import Component, Model
from .independent.metrics import FamilyMetric
from .independent.model import IndependentModel
from .joint.model import JointGaussian, JointModel
from .linear.model import ArmLinear, ArmLinearModel, TaskLinear, TaskLinearModel
from .nonparametric.metrics import Nonparametric
from .nonparametric.model import BoxModel

_MODELS: dict[type, type[Model]] = {
    FamilyMetric: IndependentModel,
    JointGaussian: JointModel,
    LargeSample: AsymptoticModel,
    ArmLinear: ArmLinearModel,
    TaskLinear: TaskLinearModel,
    Nonparametric: BoxModel,
}


def model_class_of(metric: Metric) -> type[Model]:
    """That of the nearest listed class of the metric, or of the vector that it is a component of."""
    source = metric.source if isinstance(metric, Component) else metric
    return next(_MODELS[kind] for kind in type(source).__mro__ if kind in _MODELS)
