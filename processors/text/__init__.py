"""Captions, transcription, OCR and sentence embeddings."""
