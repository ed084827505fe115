"""Random targets and radars to pretrain on. Nothing here is shared with a benchmark's builder."""
