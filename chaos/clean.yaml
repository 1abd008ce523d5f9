description: Nothing goes wrong. It shows that the worker and its evidence work.
