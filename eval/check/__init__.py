"""Does a bot work, how good is it, and what should its author fix next?"""
