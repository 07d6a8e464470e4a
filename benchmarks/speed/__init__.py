"""One file a topic, each with a generator `timings(size, folder)`."""
