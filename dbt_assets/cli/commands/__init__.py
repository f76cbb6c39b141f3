"""The subcommands. `cli.COMMANDS` says which module holds each."""
