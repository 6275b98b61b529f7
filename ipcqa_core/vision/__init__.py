"""Pictures, the encoders, and what is recognised before any question is asked."""
