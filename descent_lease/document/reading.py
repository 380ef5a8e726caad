"""The one way that JSON from outside is read and checked."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge

_MOST_QUOTED = 80
HALF_CHARACTER = "holds half of a character (an unpaired surrogate escape)"
# Where pydantic's own message speaks of Python.
_CAUSES = {
    "extra_forbidden": "unknown key",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object",
    "tuple_type": "Input should be a valid list",
    "string_unicode": HALF_CHARACTER,
}


def excerpt(text: str) -> str:
    """Make outside text short, and safe to put in a message for a terminal or a log."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MOST_QUOTED])
    return shown + ("..." if len(text) > _MOST_QUOTED else "")


def _number(text: str) -> int | float:
    """JSON has one kind of number: 512.0 is 512."""
    number = float(text)
    if not math.isfinite(number):
        raise Invalid(f"not valid JSON: {excerpt(text)} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on which of two `hidden`s counts, so neither does."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid("this key appears twice in one object", excerpt(key))
    return fields


def read_json(content: bytes) -> Any:
    """Parse UTF-8, -16 or -32, or raise Invalid or TooLarge with the cause."""
    most = limits.MAX_JSON_MARKS
    if len(content) > most and sum(map(content.count, b",:[{")) > most:
        raise TooLarge(f"the JSON has more than {most:,} keys and values")
    try:
        return json.loads(
            content, parse_float=_number, parse_constant=_number, object_pairs_hook=_object
        )
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 12]
        where = f"at `{excerpt(found)}`" if found else "where it ends"
        cause = f"{error}, {where}" if content else "it is empty"
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not {error.encoding.upper()} text; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    raise Invalid(f"not valid JSON: {cause}")


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], value: Any) -> Model:
    """Return the value as that model, or raise Invalid naming the field at fault."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        raise explain(failure.errors(include_url=False, include_input=False)) from None


def explain(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """Turn pydantic's errors into one, which names the field at fault."""
    # A mistyped key is also a missing one, and the typo is the cause.
    error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
    path = [step for step in error["loc"] if step != "[key]"]
    steps = (f"[{step}]" if isinstance(step, int) else f".{excerpt(step)}" for step in path)
    cause = _CAUSES.get(error["type"], error["msg"].removeprefix("Value error, "))
    return Invalid(cause, "".join(steps).removeprefix(".") or None)
