"""Loading the daemon's libraries without the parts that it never uses."""

import sys
from importlib import import_module

# By package: what it imports only to pass on. These still load if anything asks for them.
_PUT_OFF = {
    "sqlalchemy.ext.asyncio": ("sqlalchemy.ext.asyncio.session", "sqlalchemy.ext.asyncio.scoping"),
    "uvicorn": ("uvicorn.main",),
}
# structlog's console output and httpx's command line, which both do without if these are missing.
_HIDDEN = ("rich", "click")


def load_lean() -> None:
    """Call before anything else imports them."""
    mode, chooser = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    hidden = [name for name in _HIDDEN if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    sys.set_lazy_imports_filter(lambda package, name, _: name in _PUT_OFF.get(package or "", ()))
    sys.set_lazy_imports("all")
    try:
        for package in (*_PUT_OFF, "structlog", "httpx"):
            import_module(package)
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(chooser)
        for name in hidden:
            del sys.modules[name]
