"""`dagster-daemon`, with this interpreter, whether or not its scripts are on the PATH."""

from importlib.metadata import distribution

if __name__ == "__main__":
    distribution("dagster").entry_points["dagster-daemon"].load()()
