"""Paper B, second study: fuzzy c-means tuned by chaotic whales."""
