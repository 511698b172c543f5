"""The entry point of every benchmark, which may import a model runtime directly."""

from processors.environment import configure_environment

configure_environment()
