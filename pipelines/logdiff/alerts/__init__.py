"""Notifications of new and regressed findings."""
