"""What both Python clients are made of: the channel, its calls, and their messages."""
