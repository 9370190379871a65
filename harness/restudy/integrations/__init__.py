"""Integrations with scikit-learn pipelines and with pytest.

The pytest plugin may import `restudy.api`. That imports `scikit_learn`, which therefore may not.
"""
