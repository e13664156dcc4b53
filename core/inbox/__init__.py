"""Who may decide, and how events read in reports and chats."""
