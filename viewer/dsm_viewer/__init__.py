"""Pictures, the report, and the scenes that `dsm view` and `dsm landmark` serve."""
