"""The commands. Each imports the library only when it runs, so that help comes at once."""
