"""The learner's benchmarks, which fill in docs/learning-benchmarks.md."""
