"""One file for each porting mistake: how it is found, and its fix in the app's terms.

Every file here is imported, in the order of the names, and registers itself. Those that
a fit may take for noise are called by ``explaining``, in an order of its own.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
