"""Speech recognition, speech synthesis and the audio processing around them."""
