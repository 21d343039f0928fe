"""One service's logs in several formats, whose names differ between the naming versions."""

import json
import random

TRACE_PATTERN = r"req-\w+"

_CITIES = ("Utrecht", "Lyon", "Den Haag")
_AGENTS = ("Mozilla/5.0 (X11; Linux) Firefox/140.0", "curl/8.1")


def write_day(directory, day, release, skips_check=False):
    """Write 40 requests in each format to `directory`, and return it."""
    rng = random.Random(day)
    (release_directory := directory / f"release={release}").mkdir(parents=True)
    for name, format_line in _FORMATS.items():
        lines = []
        for index in range(40):
            request = {
                "id": f"req-{name[:3]}{day}x{index}",
                "path": ("/shop/cart", f"/orders/{index}/items", "/health")[index % 3],
                "status": (200, 200, 404, 200, 500)[index % 5],
                "agent": _AGENTS[index % 2],
            }
            for second, (level, text) in enumerate(_list_messages(request, rng, skips_check)):
                clock = f"10:{index:02}:{second:02}"
                lines += format_line(f"2026-03-{day:02}", clock, level, text, request)
        (release_directory / f"{day}-{name}").write_text("".join(f"{line}\n" for line in lines))
    return directory


def _list_messages(request, rng, skips_check):
    city, path = rng.choice(_CITIES), request["path"]
    yield "INFO", f"Request started GET {path}"
    if not skips_check:
        yield "DEBUG", "Permission checked"
    yield "DEBUG", "SELECT orders.id \nFROM orders \nWHERE orders.tenant_id = ?"
    yield "INFO", f"Query: UPDATE stock SET city = '{city}' WHERE id = 4"
    yield "INFO", f"Loaded Address(city={city[:3]}, zip=1) from db.{rng.choice(('cn', 'de'))}:5432"
    if request["status"] == 500:
        yield "ERROR", "Stock lookup failed\nTraceback (most recent call last):\nKeyError: 'a'"
    yield "INFO", f"Request finished GET {path} status={request['status']} in 5 ms"


def _format_json(date, clock, level, text, request):
    record = {"timestamp": f"{date}T{clock}Z", "level": level, "message": f"{request['id']} {text}"}
    if text.startswith("Request finished"):
        record["message"] = f"{request['id']} Request finished"
        record |= {"method": "GET", "path": request["path"], "status": request["status"]}
    return [json.dumps(record)]


def _format_spring(date, clock, level, text, request):
    header = f"{date}T{clock}.120Z {level:>5} 812 --- [shop] [nio-8080-exec-1] c.e.shop.Orders   :"
    return [f"{header} {request['id']} {text}"]


def _format_plain(date, clock, level, text, request):
    return [f"{date} {clock},120 {level} [{request['id']}] shop.orders: {text}"]


def _format_docker(date, clock, level, text, request):
    line = f"{date} {clock},120 [main] {level} c.e.Stock - {request['id']} {text.splitlines()[0]}\n"
    return [json.dumps({"log": line, "stream": "stdout", "time": f"{date}T{clock}.120Z"})]


def _format_access(date, clock, level, text, request):
    if not text.startswith("Request"):
        return []
    method = "GET" if "started" in text else "POST"
    return [
        f"192.0.2.1 - - [{date[-2:]}/Mar/2026:{clock} +0000] "
        f'"{method} {request["path"]}?id={request["id"]} HTTP/1.1" {request["status"]} 512 '
        f'"-" "{request["agent"]}"'
    ]


_FORMATS = {
    "json.jsonl": _format_json,
    "spring.log": _format_spring,
    "plain.log": _format_plain,
    "docker.log": _format_docker,
    "access.log": _format_access,
}
