"""The `prae` command: parse, call, print. Other packages are imported late, so that help is instant."""
