"""The networks in torch, and the files that their weights come from."""
