"""Running a frozen pretrained transformer: its files, two runtimes, and the cache."""
