"""The sessions of testdata/: a builder (`log`, `stream`, `session`, `tools`) and the stories told with it."""
