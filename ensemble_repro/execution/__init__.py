"""Where work is done: tasks, the store of finished ones, this machine's cores, and a cluster."""
