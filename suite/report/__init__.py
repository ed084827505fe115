"""From stored runs to leaderboards and figures. Only figures need torch."""
