"""A shop of five services with switchable regressions, and the findings on its telemetry."""
