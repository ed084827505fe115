"""Simulated radar and LiDAR returns."""
