"""Messages to event names."""
