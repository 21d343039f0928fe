"""Records to fragments, and fragments to traces."""
