"""The Django project that is measured. It runs in each tool's virtualenv, and takes orders from a `Worker`."""
