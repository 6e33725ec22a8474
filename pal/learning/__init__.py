"""Features, models and selection. Arrays go in and come out; no project file is touched."""
