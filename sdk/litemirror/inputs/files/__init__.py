"""Reading files that are no one kind's own: folders, labels, YAML and phones' recordings."""
