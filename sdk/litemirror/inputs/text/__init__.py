"""Text inputs: vocabularies and tokenizers."""
