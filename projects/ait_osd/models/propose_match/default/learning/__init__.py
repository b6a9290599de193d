"""What the default model learns of one name from a user's examples, in closed form, with the matcher as its prior."""
