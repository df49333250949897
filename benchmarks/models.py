"""The models that have a divergence of their own, by the names that `random_instances` takes."""

MODELS = (
    "independent",
    "linear-arms",
    "linear-tasks",
    "gaussian-known-covariance",
    "gaussian-unknown-covariance",
    "nonparametric",
)
