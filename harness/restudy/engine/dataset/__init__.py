"""The samples that protocols run on. It may import `restudy.engine.state`."""
