"""Paper A: kernel fuzzy c-means tuned by teaching-learning optimisation."""
