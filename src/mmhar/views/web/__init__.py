"""The pages in the browser."""

from mmhar.errors import needs_extra

with needs_extra("view"):
    import nicegui  # noqa: F401
    import tomlkit  # noqa: F401
