"""The public functions on language models, one module a job. They join parts, and hold no algorithm."""
