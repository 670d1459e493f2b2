"""The bundle: the folder that `pvpp-export` writes, and all that a device needs."""

from pvpp_runtime.bundle.reader import DEFAULT_BUNDLE, MANIFEST_NAME, Bundle, is_bundle

__all__ = ["DEFAULT_BUNDLE", "MANIFEST_NAME", "Bundle", "is_bundle"]
