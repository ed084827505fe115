"""Many runs: seeds, folds, trials and a suite's grid, and the workers that train them."""
