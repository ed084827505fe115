"""`zoo.optimize`: several ways to run a finished model, and the choice between them."""
