"""Recording what an app must reproduce, and judging what it did."""
