# Only a conftest that pytest loads before it collects may name plugins.
pytest_plugins = ["pytester", "thinning", "timing"]
