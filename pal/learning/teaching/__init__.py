"""A plain model, the pupil, learns from how a teacher with an encoder or suggestions tags text.

That is knowledge distillation (Hinton et al. 2015). The pupil needs neither when it tags.
"""
