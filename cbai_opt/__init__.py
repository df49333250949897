"""Constrained best-arm identification: certified lower bounds, optimal splits and Track-and-Stop."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each loads on first use, so that importing the package, or asking
# for --help, loads no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
