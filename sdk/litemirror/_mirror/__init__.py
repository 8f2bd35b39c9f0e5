"""The state that the mirror's public types share: graphs, slots, locks and platforms."""
