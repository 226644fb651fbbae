"""The three wires against a real llama-server. Run with `make test-llama`."""
