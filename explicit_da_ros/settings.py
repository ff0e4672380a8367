"""Settings that check themselves when built."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from explicit_da_ros.errors import InputError


class Settings(BaseModel):
    """Immutable values with declared types and ranges. A misspelt name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())


SettingsT = TypeVar("SettingsT", bound=Settings)


def checked(kind: type[SettingsT], values: Mapping[str, Any], source: str) -> SettingsT:
    """Build settings from outside values; `source` says in the error where they came from."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise InputError(f"{source}: {'; '.join(faults)}") from error
