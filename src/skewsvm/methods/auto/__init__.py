"""AutoSVC: a tuned blend of several kinds of kernel machine."""
