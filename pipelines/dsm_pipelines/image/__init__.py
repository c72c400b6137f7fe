"""The `dsm image` commands: runs over folders of pictures."""
