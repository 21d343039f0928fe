"""Feature counts to findings: test, attribute, classify and rank."""
