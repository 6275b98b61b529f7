"""Taking picture files apart. Decoders give up on bad metadata, so they get the pixels alone."""
