"""What a user does. Each action returns a summary, and none prints."""
