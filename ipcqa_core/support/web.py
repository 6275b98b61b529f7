"""How ipcqa names itself to the servers that it downloads from."""

# Wikimedia refuses a library's default, and asks for a name, a version and a page about the client.
USER_AGENT = "ipcqa/0.1 (https://huggingface.co/spaces?search=ipcqa)"
