"""Gathers the packages from their top-level folders. All else is in pyproject.toml."""

from setuptools import find_packages, setup

ROOTS = {
    "pvpp": "sdk",
    "pvpp_runtime": "runtime",
    "pvpp_bench": "bench",
    "pvpp_export": "export",
    "pvpp_train": "train",
}

setup(
    packages=[
        package
        for name, root in ROOTS.items()
        for package in find_packages(root, include=[name, f"{name}.*"])
    ],
    package_dir={name: f"{root}/{name}" for name, root in ROOTS.items()},
    package_data={
        "": [
            "py.typed",
            "*.pyi",
            "*.safetensors",
            "*.mp4",
            "*.glb",
            "*.npz",
            "*.txt",
            "*.html",
            "static/*",
        ]
    },
)
