"""Speed and memory, as ratios beside the peers in one run."""
