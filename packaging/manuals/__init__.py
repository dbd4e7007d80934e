"""Makes man pages and shell completions from longpole's --help, so that options have one source."""
