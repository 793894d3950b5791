"""Many public tasks in one layout, by which every change to the method is judged."""
