"""Pages and summaries of stored runs."""
