"""The public functions and classes, one module a job. They join parts, and hold no algorithm."""
