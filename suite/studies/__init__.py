"""Many runs: a suite's grid, and the workers that train it."""
