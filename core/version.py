"""The installed version of prae."""


def version() -> str:
    # Imported late because it is slow, and `prae --help` does not need it.
    from importlib import metadata

    return metadata.version("prae")
