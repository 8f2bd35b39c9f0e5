"""What the mirror's public classes and the layers above them share."""
