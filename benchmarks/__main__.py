"""`python -m benchmarks`."""

from benchmarks.running import main

if __name__ == "__main__":
    main()
