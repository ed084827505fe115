"""Training an HRRP encoder without labels: `batches` feed the `objective` in the `loop`."""
