from tests.runs import clip, long_clip

__all__ = ["clip", "long_clip"]
