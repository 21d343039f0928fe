"""The demo's scenario."""
