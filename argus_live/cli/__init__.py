"""The `argus` command. Each module holds one group of commands, and defers its imports until a command runs."""
