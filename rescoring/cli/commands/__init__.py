"""One thin module for each command. It calls a public function, and shows the result."""
