"""Where work comes from when there is no plan: a goal's task files, or a tracker."""
