"""Recording a golden folder."""
