"""The addresses of the pages. This imports no web library, so that others can link to them cheaply."""

from urllib.parse import quote, urlencode


def with_parameters(path: str, /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def dataset_path(dataset_id: str, /, *parts: object, **parameters: object) -> str:
    path = "/".join(quote(str(part), safe="") for part in ("datasets", dataset_id, *parts))
    return with_parameters(f"/{path}", **parameters)
