"""`python -m dsm_pipelines` is the `dsm` command."""

from dsm_pipelines.cli.app import main

if __name__ == "__main__":
    main()
