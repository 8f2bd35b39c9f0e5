"""From a source to the answer: the task spec, its decoders and their results."""
