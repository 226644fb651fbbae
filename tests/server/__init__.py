"""Black-box tests of the server: the real binary against a scripted model."""
