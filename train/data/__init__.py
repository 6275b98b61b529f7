"""From data sets, folders and files to encoded, labelled pictures."""
