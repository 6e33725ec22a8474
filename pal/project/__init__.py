"""Settings, folders, rounds and their records. Only this package changes a user's files."""
