"""Finding and reading the config file, with the standard library alone."""

import os
import tomllib
from pathlib import Path
from typing import Any

from forgetwatch.errors import ConfigError

DEFAULT_LISTEN = "127.0.0.1:9860"
_SYSTEM_CONFIG = Path("/etc/forgetwatch/config.toml")


def user_config() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home, "forgetwatch", "config.toml")


def user_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "forgetwatch")


def find() -> Path:
    if named := os.environ.get("FORGETWATCH_CONFIG"):
        return Path(named).absolute()
    if not user_config().exists() and os.access(_SYSTEM_CONFIG.parent, os.F_OK):
        return _SYSTEM_CONFIG
    return user_config()


def read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise ConfigError(
            f"no config at {path}: pass --config, set FORGETWATCH_CONFIG, or run `forgetwatch init`"
        ) from None
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None


def resolve_path(value: str, folder: Path) -> Path:
    """Relative paths start at the config's folder, so that the CLI and the daemon agree."""
    path = folder / Path(value).expanduser()
    # Under systemd a secret in /etc is root's alone, and LoadCredential hands over a copy.
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and path.parent == folder and Path(credentials, path.name).is_file():
        return Path(credentials, path.name)
    return path


def state_dir(value: str | None, folder: Path) -> Path:
    if value:
        return resolve_path(value, folder)
    from_systemd = os.environ.get("STATE_DIRECTORY", "").split(":")[0]
    return Path(from_systemd) if from_systemd else user_state_dir()


def resolve_secret(value: object, folder: Path) -> str:
    match value:
        case str():
            return value
        case {"env": str(name), **rest} if not rest:
            if secret := os.environ.get(name, "").strip():
                return secret
            raise ValueError(f"the environment variable {name} is not set")
        case {"file": str(name), **rest} if not rest:
            path = resolve_path(name, folder)
            try:
                return path.read_text(encoding="utf-8-sig").strip()
            except OSError as error:
                raise ValueError(f"cannot read {path}: {error.strerror}") from None
            except UnicodeDecodeError:
                raise ValueError(f"{path} is not UTF-8") from None
    raise ValueError('must be a string, { env = "NAME" } or { file = "path" }')


def split_listen(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f'must be like "{DEFAULT_LISTEN}"')
    return host.strip("[]"), int(port)
