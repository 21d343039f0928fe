"""One bucket's traces and alignments to counts that add up across buckets."""
