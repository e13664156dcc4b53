"""What makes a webhook delivery genuine, and how often deliveries may cause a read."""
