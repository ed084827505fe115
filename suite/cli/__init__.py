"""The `zoo` command. Each module parses options, calls the library and prints; none imports torch early."""
