from ui.conftest import visit  # noqa: F401
