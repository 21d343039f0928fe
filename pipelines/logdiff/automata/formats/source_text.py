"""The text of a model, and errors with a line number in it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from logdiff.errors import ModelError

MAX_COUNT = 2**53  # Counts pass through floating point.


@dataclass(frozen=True)
class ModelSource:
    text: str
    origin: str  # Where the text came from, for messages.

    def get_line_number(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def list_lines(self) -> list[tuple[int, str]]:
        """Return the position and the stripped text of each non-blank line."""
        return [(line.start(), line[0].rstrip()) for line in re.finditer(r"\S.*", self.text)]

    def build_error(self, position: int, cause: str) -> ModelError:
        return ModelError(f"{self.origin}, line {self.get_line_number(position)}: {cause}.")

    def parse_count(self, digits: str, position: int) -> int:
        if not re.fullmatch(r"[0-9]{1,15}", digits):
            raise self.build_error(position, f"{format_excerpt(digits)} is not a count")
        return int(digits)

    def parse_json(self) -> Any:
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise self.build_error(error.pos, f"not valid JSON: {cause}") from None
        except RecursionError, ValueError:
            raise self.build_error(
                0, "the JSON is nested too deeply, or a number is too long"
            ) from None

    def validate_data[Schema: BaseModel](self, schema: type[Schema], data: Any) -> Schema:
        try:
            return schema.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[0]
            raise self.build_key_error(problem["loc"], problem["msg"]) from None

    def build_key_error(self, keys: tuple[int | str, ...], cause: str) -> ModelError:
        """Build an error about the JSON value at the path `keys`."""
        position, list_index = 0, 0
        for key in keys:
            if isinstance(key, int):
                list_index = key  # In a list of objects, each one repeats the keys.
                continue
            matches = re.compile(re.escape(json.dumps(key)) + r"\s*:").finditer(self.text, position)
            for match, _ in zip(matches, range(list_index + 1), strict=False):
                position = match.start()
            list_index = 0
        path = json.dumps(".".join(map(str, keys)))[1:-1]
        return self.build_error(position, f"{path}: {cause}" if path else cause)


def format_excerpt(text: str) -> str:
    """Return `text` truncated, quoted and on one line, for an error message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
