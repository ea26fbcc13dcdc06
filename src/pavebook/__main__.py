"""`python -m pavebook`."""

from pavebook.cli.main import main

if __name__ == "__main__":
    main()
