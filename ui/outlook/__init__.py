"""What the terminal view, the dashboard and the written page show. None of it asks a forge or a tracker."""
