"""What every layer needs of the process and the machine: devices, seeds, files, progress and errors."""
