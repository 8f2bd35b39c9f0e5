"""What all layers share: files, reports, settings and progress. It imports none of them."""
