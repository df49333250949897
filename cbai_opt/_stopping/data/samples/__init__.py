"""Independent samples, which the model takes in one by one."""
