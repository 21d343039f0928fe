import pytest

from logdiff.traces.event_names import Severity, classify_severity, get_statuses

NAMES_BY_SEVERITY = {
    Severity.DEBUG: ["DEBUG cache miss", "[debug] cache miss", "dbug: Shop[<*>] failed"],
    Severity.INFO: [
        "Order created",
        "INFO Stock lookup failed",
        "[notice] error page served",
        "INFO Retrying after TimeoutException",
        "level=info msg=ERROR",
        "GET /error 200",
        "Request started GET /payment/failed",
        "Finished with no error",
        "Finished error=null",
        "SELECT error FROM jobs",
        "error-service › Order created",
        "exit code 0",
        "Final status : Approved",
        "Stack trace printed",
    ],
    Severity.WARNING: [
        "WARN disk is filling",
        "Warning: disk is filling",
        "warn: Shop[<*>] failed",
        "W ActivityManager: slow",
        'INFO "GET /a HTTP/<*>" 404 <*>',
        "rpc error: code = NotFound",
        "shop › end of GET /a (status 404)",
    ],
    Severity.ERROR: [
        "ERROR Charge failed",
        "Charge failed",
        "payment_failed",
        "[core:error] denied",
        "fail: Shop[<*>] lookup",
        "sshd: error: denied",
        '{"level":"error"}',
        "<*> [ERR] denied",
        "INFO Request finished GET /orders status=500",
        "POST /pay 503 <*>",
        "Completed 500 Internal Server Error in <*>",
        "call status=UNAVAILABLE",
        "call grpc.code=14",
        "worker exited with code 137",
        "raised java.io.IOException",
        "shop › end of charge (ERROR)",
    ],
    Severity.FATAL: ["CRITICAL out of memory", "panic: nil map", "[emerg] bind"],
}


@pytest.mark.parametrize("severity", Severity)
def test_classify_severity_uses_level_status_and_exception(severity):
    names = NAMES_BY_SEVERITY[severity]
    assert dict(zip(names, classify_severity(names), strict=True)) == dict.fromkeys(names, severity)


def test_get_statuses_returns_code_or_none():
    expected = {
        "Request finished GET /orders status=500": "500",
        "GET /orders/<*> 200": "200",
        "rpc error: code = DeadlineExceeded": "DEADLINE_EXCEEDED",
        "charge status=ERROR": "ERROR",
        "job exit code 2": "2",
        "Order created": None,
    }
    assert get_statuses(list(expected)) == list(expected.values())
    assert get_statuses([]) == []
    assert len(classify_severity([])) == 0
