"""`python -m pvpp_train` is `pvpp-train`, for torchrun."""

from pvpp._commands import train

if __name__ == "__main__":
    train()
